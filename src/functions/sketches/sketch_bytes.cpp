#include "functions/sketches/sketch_bytes.hpp"

#include <fmt/format.h>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {

void SketchReader::throw_invalid_sketch(std::string_view reason) const {
  throw_parameterized_error(
      condition_,
      fmt::format("The input of {{function}} is not a valid sketch for it: {} (at offset {} of {} bytes).", reason,
                  offset_, bytes_.size()),
      {{"function", quote_identifier(function_)}});
}

}  // namespace tenon
