#pragma once

#include <span>

#include "connectors/delta/log/actions.hpp"

namespace tenon::delta {

struct TableFeature {
  std::string_view name;
  /// Readers must implement it too.
  bool is_reader_feature;
  /// The lowest protocol versions that imply the feature, or the versions from which a protocol lists its features.
  int min_reader_version;
  int min_writer_version;
  /// Tenon can read a table that has it.
  bool is_readable;
};

std::span<const TableFeature> get_table_features();
/// Ignores letter case. Returns null for an unknown feature.
const TableFeature* find_table_feature(std::string_view name);
/// Returns whether `protocol` lists the feature, or has versions that imply it.
bool supports_feature(const Protocol& protocol, std::string_view name);
/// Throws an error that names the reader version or the features that Tenon does not implement.
void check_readable(const Protocol& protocol, std::string_view table_path);

}  // namespace tenon::delta
