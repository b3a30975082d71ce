#include "connectors/delta/write/row_tracking.hpp"

#include <algorithm>
#include "types/field_metadata.hpp"

#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "common/uuid.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/read/snapshot_scan.hpp"

namespace tenon::delta {

void name_row_tracking_columns(Metadata& metadata, const Metadata& old_metadata, const Protocol& protocol) {
  if (!supports_feature(protocol, "rowTracking")) return;
  const auto name_column = [&](const std::string& key, const std::string& prefix) {
    metadata.configuration.try_emplace(key, old_metadata.find_property(key).value_or(prefix + generate_uuid()));
  };
  name_column("delta.rowTracking.materializedRowIdColumnName", "_row-id-col-");
  name_column("delta.rowTracking.materializedRowCommitVersionColumnName", "_row-commit-version-col-");
}

bool assigns_row_ids(const Protocol& protocol, const Metadata& metadata) {
  return supports_feature(protocol, "rowTracking") && !metadata.is_enabled("delta.rowTrackingSuspended");
}

void assign_row_ids(Actions& actions, const std::optional<DomainMetadata>& domain, std::int64_t version) {
  constexpr const char* kMarkKey = "rowIdHighWaterMark";
  const std::int64_t old_mark = domain ? find_metadata_integer(domain->configuration, kMarkKey).value_or(-1) : -1;
  std::int64_t mark = old_mark;
  bool has_new_rows = false;
  for (AddFile& file : actions.adds) {
    if (!file.default_row_commit_version) file.default_row_commit_version = version;
    if (file.base_row_id) continue;
    const std::optional<std::int64_t> row_count = find_record_count(file.stats);
    if (!row_count) {
      throw_error("DELTA_ROW_ID_ASSIGNMENT_WITHOUT_STATS",
                  "Row tracking needs the row count of {}, which has no statistics.", file.path);
    }
    file.base_row_id = mark + 1;
    mark += *row_count;
    has_new_rows = true;
  }
  if (mark != old_mark)
    actions.domains.push_back({kRowTrackingDomain, to_json_object({{kMarkKey, std::to_string(mark)}})});
  // Where files are replaced, the new ones may have old rows.
  const bool preserves_row_ids = !has_new_rows || actions.removes.empty();
  if (actions.commit_info)
    actions.commit_info->tags["delta.rowTracking.preserved"] = to_json_boolean(preserves_row_ids);
}

}  // namespace tenon::delta
