#include "connectors/delta/maintenance/post_commit.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "common/redaction.hpp"
#include "connectors/delta/maintenance/checkpoint_writer.hpp"
#include "connectors/delta/maintenance/maintenance.hpp"
#include "connectors/delta/write/table_properties.hpp"

namespace tenon::delta {
namespace {

bool is_checkpoint_due(const Metadata& metadata, std::int64_t version) {
  constexpr std::int64_t kDefaultCheckpointInterval = 10;
  const std::int64_t interval = get_integer_property(metadata, "delta.checkpointInterval", kDefaultCheckpointInterval);
  return version > 0 && interval > 0 && version % interval == 0;
}

}  // namespace

void run_post_commit_hooks(const std::filesystem::path& table_path, std::int64_t version,
                           const TableProperties& properties, const Settings& settings) {
  const auto run_hook = [&](std::string_view description, absl::FunctionRef<void()> hook) {
    try {
      hook();
    } catch (const std::exception& error) {
      fmt::print(stderr, "tenon: version {} of {} is committed, but {} failed: {}\n", version, table_path.native(),
                 description, Redactor(settings).redact_text(error.what()));
    }
  };
  const Metadata metadata{.configuration = properties};
  if (is_checkpoint_due(metadata, version)) {
    run_hook("its checkpoint", [&] {
      const SnapshotPtr snapshot = load_snapshot(table_path, settings, version);
      write_checkpoint(*snapshot, settings);
      remove_expired_log_files(*snapshot, settings);
    });
  }
  if (metadata.is_enabled("delta.compatibility.symlinkFormatManifest.enabled"))
    run_hook("its manifest", [&] { generate_manifest(*load_snapshot(table_path, settings), settings); });
}

}  // namespace tenon::delta
