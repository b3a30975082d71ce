#pragma once

#include <filesystem>

#include "common/settings.hpp"
#include "connectors/delta/log/actions.hpp"
#include "connectors/file_scan/deletion_vector.hpp"

namespace tenon::delta {

/// Returns nullopt for an inline deletion vector.
std::optional<std::filesystem::path> get_deletion_vector_path(const std::filesystem::path& table_path,
                                                              const DeletionVectorDescriptor& descriptor);

/// Returns the deletion vector of each descriptor, and an empty one for null. It reads each file once, concurrently,
/// and verifies checksums and cardinalities.
std::vector<DeletionVector> read_deletion_vectors(const std::filesystem::path& table_path,
                                                  std::span<const DeletionVectorDescriptor* const> descriptors,
                                                  const Settings& settings);

struct DeletionVectorFile {
  /// Relative to the table, and not encoded.
  std::string name;
  std::string content;
  std::vector<DeletionVectorDescriptor> descriptors;
};

/// Encodes `deletion_vectors` as one file with a new random name. The caller writes and syncs it.
DeletionVectorFile encode_deletion_vector_file(std::span<const DeletionVector> deletion_vectors);

}  // namespace tenon::delta
