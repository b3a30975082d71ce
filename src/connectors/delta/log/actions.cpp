#include "connectors/delta/log/actions.hpp"

#include <fmt/format.h>

#include "common/strings.hpp"

namespace tenon::delta {

std::string get_unique_id(const std::optional<DeletionVectorDescriptor>& deletion_vector) {
  if (!deletion_vector) return {};
  std::string id = deletion_vector->storage_type + deletion_vector->path_or_inline_data;
  if (deletion_vector->offset) id += fmt::format("@{}", *deletion_vector->offset);
  return id;
}

RemoveFile make_remove_file(const AddFile& file, std::int64_t deletion_timestamp, bool data_change) {
  return {.path = file.path,
          .deletion_timestamp = deletion_timestamp,
          .data_change = data_change,
          .extended_file_metadata = true,
          .partition_values = file.partition_values,
          .size = file.size,
          .stats = file.stats,
          .tags = file.tags,
          .deletion_vector = file.deletion_vector,
          .base_row_id = file.base_row_id,
          .default_row_commit_version = file.default_row_commit_version};
}

std::optional<std::string> Metadata::find_property(const std::string& key) const {
  const auto found = configuration.find(key);
  return found == configuration.end() ? std::nullopt : std::optional(found->second);
}

bool Metadata::is_enabled(const std::string& key) const {
  return equals_ignoring_case(find_property(key).value_or(""), "true");
}

}  // namespace tenon::delta
