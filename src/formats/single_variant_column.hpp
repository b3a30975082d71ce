#pragma once

#include "common/options.hpp"
#include "common/settings.hpp"
#include "tenon/types.hpp"

namespace tenon {

/// The option of CSV and JSON that names one VARIANT column, which holds each whole record.
inline constexpr std::string_view kSingleVariantColumnOption = "singleVariantColumn";

/// If the option is set, throws unless `schema` has that column and at most the corrupt record column.
void check_single_variant_schema(const StructType& schema, const Options& options, const Settings& settings);

}  // namespace tenon
