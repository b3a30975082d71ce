#include "connectors/delta/dml/operation_summary.hpp"

#include <algorithm>

#include "common/json_text.hpp"

namespace tenon::delta {
namespace {

using Metrics = std::map<std::string, std::int64_t>;

std::string format_predicate(const std::string& condition) {
  return condition.empty() ? "[]" : to_json_string_array({condition});
}

std::string_view get_action_name(RowAction action) {
  if (action == RowAction::Delete) return "delete";
  return action == RowAction::Update ? "update" : "insert";
}

std::string format_clauses(const RowChangeSummary& changes, MatchKind match_kind) {
  std::vector<std::string> objects;
  for (const RowChangeSummary::Clause& clause : changes.clauses) {
    if (clause.match_kind != match_kind) continue;
    JsonMembers members{{"actionType", to_json_string(get_action_name(clause.action))}};
    if (!clause.condition.empty()) members.emplace("predicate", to_json_string(clause.condition));
    objects.push_back(to_json_object(members));
  }
  return to_json_array(objects);
}

std::int64_t count_copied_rows(const RowChangeSummary& changes, const FileMetrics& files) {
  const std::int64_t new_row_count = changes.count_rows(RowAction::Update) + changes.count_rows(RowAction::Insert);
  return std::max<std::int64_t>(0, files.written_row_count - new_row_count);
}

/// A replaced deletion vector counts as added, removed and updated.
Metrics get_common_metrics(const RowChangeSummary& changes, const FileMetrics& files, const std::string& prefix) {
  const std::int64_t updated_count = files.updated_deletion_vector_count;
  return {{prefix + "DeletionVectorsAdded", files.added_deletion_vector_count + updated_count},
          {prefix + "DeletionVectorsRemoved", files.removed_deletion_vector_count + updated_count},
          {prefix + "DeletionVectorsUpdated", updated_count},
          {"executionTimeMs", (changes.source_time + changes.scan_time + changes.write_time).count()},
          {"scanTimeMs", changes.scan_time.count()},
          {"rewriteTimeMs", changes.write_time.count()}};
}

OperationSummary summarize_merge(const RowChangeSummary& changes, const FileMetrics& files) {
  OperationSummary summary{
      .name = "MERGE",
      .parameters = {{"predicate", format_predicate(changes.condition.empty() ? "true" : changes.condition)},
                     {"matchedPredicates", format_clauses(changes, MatchKind::Matched)},
                     {"notMatchedPredicates", format_clauses(changes, MatchKind::NotMatched)},
                     {"notMatchedBySourcePredicates", format_clauses(changes, MatchKind::NotMatchedBySource)}},
      .metrics = get_common_metrics(changes, files, "numTarget")};
  summary.metrics.insert({
      {"numSourceRows", changes.source_row_count},
      {"numOutputRows", files.written_row_count},
      {"numTargetRowsInserted", changes.count_rows(RowAction::Insert)},
      {"numTargetRowsUpdated", changes.count_rows(RowAction::Update)},
      {"numTargetRowsMatchedUpdated", changes.count_rows(RowAction::Update, MatchKind::Matched)},
      {"numTargetRowsNotMatchedBySourceUpdated", changes.count_rows(RowAction::Update, MatchKind::NotMatchedBySource)},
      {"numTargetRowsDeleted", changes.count_rows(RowAction::Delete)},
      {"numTargetRowsMatchedDeleted", changes.count_rows(RowAction::Delete, MatchKind::Matched)},
      {"numTargetRowsNotMatchedBySourceDeleted", changes.count_rows(RowAction::Delete, MatchKind::NotMatchedBySource)},
      {"numTargetRowsCopied", count_copied_rows(changes, files)},
      {"numTargetFilesAdded", files.added_file_count},
      {"numTargetFilesRemoved", files.removed_file_count},
      {"numTargetBytesAdded", files.added_byte_count},
      {"numTargetBytesRemoved", files.removed_byte_count},
      {"numTargetChangeFilesAdded", files.change_file_count},
      {"materializeSourceTimeMs", changes.source_time.count()},
  });
  return summary;
}

}  // namespace

OperationSummary summarize_operation(RowOperation operation, const RowChangeSummary& changes,
                                     const FileMetrics& files) {
  if (operation == RowOperation::Merge) return summarize_merge(changes, files);
  const bool is_update = operation == RowOperation::Update;
  OperationSummary summary{.name = is_update ? "UPDATE" : "DELETE",
                           .parameters = {{"predicate", format_predicate(changes.condition)}},
                           .metrics = get_common_metrics(changes, files, "num")};
  summary.metrics.insert({{"numRemovedFiles", files.removed_file_count},
                          {"numAddedBytes", files.added_byte_count},
                          {"numRemovedBytes", files.removed_byte_count},
                          {"numAddedChangeFiles", files.change_file_count}});
  // The count is negative if whole files without statistics were deleted.
  if (const std::int64_t row_count = changes.clauses[0].row_count; row_count >= 0) {
    summary.metrics.insert({{is_update ? "numUpdatedRows" : "numDeletedRows", row_count},
                            {"numCopiedRows", count_copied_rows(changes, files)},
                            {"numAddedFiles", files.added_file_count}});
  }
  return summary;
}

}  // namespace tenon::delta
