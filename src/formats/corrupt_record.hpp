#pragma once

#include "catalog/table_provider.hpp"
#include "common/options.hpp"

namespace tenon {

/// Gives `columnNameOfCorruptRecord` the default that `settings` have.
Options add_corrupt_record_default(Options options, const Settings& settings);
/// Throws if `request` reads only the corrupt record column of `schema`. No other field would be parsed, so no record
/// would be found malformed.
void check_not_only_corrupt_record(const StructType& schema, const ScanRequest& request, const Options& options);

}  // namespace tenon
