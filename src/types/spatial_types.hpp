#pragma once

#include <string_view>

#include "common/errors.hpp"

namespace tenon {

/// `subject` is a spatial type, as in "The type GEOMETRY".
[[noreturn]] inline void throw_spatial_unsupported(std::string_view subject) {
  throw_error("UNSUPPORTED_FEATURE.GEOSPATIAL_DISABLED",
              "{} is not supported: Tenon has no spatial types. Store geometries as WKB in a BINARY column.", subject);
}

}  // namespace tenon
