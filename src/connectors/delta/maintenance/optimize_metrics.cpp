#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "connectors/delta/maintenance/boxed_values.hpp"
#include "connectors/delta/maintenance/optimize_plan.hpp"
#include "connectors/delta/write/table_properties.hpp"

namespace tenon::delta {
namespace {

/// Ascending.
using FileSizes = std::vector<std::int64_t>;

FileSizes get_added_sizes(const OptimizeOutcome& outcome) {
  FileSizes sizes;
  for (const AddFile& file : outcome.added_files) sizes.push_back(file.size);
  std::ranges::sort(sizes);
  return sizes;
}

FileSizes get_sorted_sizes(const std::vector<AddFilePtr>& files, const FileIndices& indices) {
  FileSizes sizes;
  for (const std::size_t index : indices) sizes.push_back(files[index]->size);
  std::ranges::sort(sizes);
  return sizes;
}

struct RemovedDeletionVectors {
  std::int64_t count = 0;
  std::int64_t row_count = 0;
};

RemovedDeletionVectors count_deletion_vectors(const std::vector<AddFilePtr>& files, const FileIndices& indices) {
  RemovedDeletionVectors removed;
  for (const std::size_t index : indices) {
    if (!files[index]->deletion_vector) continue;
    ++removed.count;
    removed.row_count += files[index]->deletion_vector->cardinality;
  }
  return removed;
}

StructType make_optimize_schema() {
  return StructType::fromDDL(fmt::format(
      "path STRING, metrics STRUCT<numFilesAdded {count}, numFilesRemoved {count}, filesAdded {sizes}, "
      "filesRemoved {sizes}, partitionsOptimized {count}, "
      "zOrderStats STRUCT<strategyName STRING, inputCubeFiles {zorder_files}, inputOtherFiles {zorder_files}, "
      "inputNumCubes {count}, mergedFiles {zorder_files}, numOutputCubes {count}, mergedNumCubes BIGINT>, "
      "clusteringStats STRUCT<inputZCubeFiles {clustered_files}, inputOtherFiles {clustered_files}, "
      "inputNumZCubes {count}, mergedFiles {clustered_files}, numOutputZCubes {count}>, "
      "numBins {count}, numBatches {count}, totalConsideredFiles {count}, totalFilesSkipped {count}, "
      "preserveInsertionOrder BOOLEAN NOT NULL, numFilesSkippedToReduceWriteAmplification {count}, "
      "numBytesSkippedToReduceWriteAmplification {count}, startTimeMs {count}, endTimeMs {count}, "
      "totalClusterParallelism {count}, totalScheduledTasks {count}, "
      "autoCompactParallelismStats STRUCT<maxClusterActiveParallelism BIGINT, minClusterActiveParallelism BIGINT, "
      "maxSessionActiveParallelism BIGINT, minSessionActiveParallelism BIGINT>, "
      "deletionVectorStats STRUCT<numDeletionVectorsRemoved {count}, numDeletionVectorRowsRemoved {count}>, "
      "numTableColumns {count}, numTableColumnsWithStats {count}>",
      fmt::arg("count", "BIGINT NOT NULL"),
      fmt::arg("sizes",
               "STRUCT<min BIGINT, max BIGINT, avg DOUBLE NOT NULL, totalFiles BIGINT NOT NULL, "
               "totalSize BIGINT NOT NULL>"),
      fmt::arg("zorder_files", "STRUCT<num BIGINT NOT NULL, size BIGINT NOT NULL>"),
      fmt::arg("clustered_files", "STRUCT<numFiles BIGINT NOT NULL, size BIGINT NOT NULL>")));
}

Value box_size_summary(const FileSizes& sizes) {
  if (sizes.empty()) return Row{nullptr, nullptr, 0.0, 0, 0};
  const std::int64_t total_size = std::reduce(sizes.begin(), sizes.end());
  const double average_size = static_cast<double>(total_size) / static_cast<double>(sizes.size());
  return Row{sizes.front(), sizes.back(), average_size, box_count(sizes.size()), total_size};
}

Value box_file_totals(const std::vector<AddFilePtr>& files, const FileIndices& indices) {
  return Row{box_count(indices.size()), sum_file_sizes(files, indices)};
}

Value box_zorder_statistics(const OptimizeOutcome& outcome, const std::vector<AddFilePtr>& files) {
  if (outcome.plan.strategy != OptimizePlan::Strategy::ZOrder) return nullptr;
  const Value input_files = box_file_totals(files, outcome.removed_files);
  return Row{"all", Row{0, 0}, input_files, 0, input_files, box_count(outcome.plan.partition_count), nullptr};
}

Value box_clustering_statistics(const OptimizeOutcome& outcome, const std::vector<AddFilePtr>& files) {
  if (outcome.plan.strategy != OptimizePlan::Strategy::Clustering) return nullptr;
  const std::string columns = outcome.plan.format_columns();
  FileIndices cube_files;
  FileIndices other_files;
  std::set<std::string> cube_ids;
  for (const std::size_t index : outcome.plan.considered_files) {
    if (const std::optional<std::string> cube_id = find_cube_id(*files[index], columns)) {
      cube_ids.insert(*cube_id);
      cube_files.push_back(index);
    } else {
      other_files.push_back(index);
    }
  }
  return Row{box_file_totals(files, cube_files), box_file_totals(files, other_files), box_count(cube_ids.size()),
             box_file_totals(files, outcome.removed_files), box_count(outcome.plan.bins.size())};
}

}  // namespace

std::map<std::string, std::int64_t> make_commit_metrics(const OptimizeOutcome& outcome, const Settings& settings) {
  const std::vector<AddFilePtr>& files = outcome.snapshot.get_files(settings);
  const FileSizes sizes = get_added_sizes(outcome);
  const auto get_quartile = [&](std::size_t quartile) {
    return sizes.empty() ? 0 : sizes[std::min(sizes.size() * quartile / 4, sizes.size() - 1)];
  };
  return {{"numAddedFiles", std::ssize(sizes)},
          {"numRemovedFiles", std::ssize(outcome.removed_files)},
          {"numAddedBytes", std::reduce(sizes.begin(), sizes.end())},
          {"numRemovedBytes", sum_file_sizes(files, outcome.removed_files)},
          {"minFileSize", get_quartile(0)},
          {"p25FileSize", get_quartile(1)},
          {"p50FileSize", get_quartile(2)},
          {"p75FileSize", get_quartile(3)},
          {"maxFileSize", get_quartile(4)},
          {"numDeletionVectorsRemoved", count_deletion_vectors(files, outcome.removed_files).count}};
}

MaintenanceResult make_optimize_result(const OptimizeOutcome& outcome, const Settings& settings) {
  constexpr std::int64_t kDefaultIndexedColumnCount = 32;
  const Snapshot& snapshot = outcome.snapshot;
  const std::vector<AddFilePtr>& files = snapshot.get_files(settings);
  const RemovedDeletionVectors deletion_vectors = count_deletion_vectors(files, outcome.removed_files);
  const std::int64_t column_count = std::ssize(snapshot.get_schema().fields);
  const std::int64_t indexed_column_count =
      get_integer_property(snapshot.get_metadata(), "delta.dataSkippingNumIndexedCols", kDefaultIndexedColumnCount);
  const Row metrics{box_count(outcome.added_files.size()),
                    box_count(outcome.removed_files.size()),
                    box_size_summary(get_added_sizes(outcome)),
                    box_size_summary(get_sorted_sizes(files, outcome.removed_files)),
                    box_count(outcome.plan.partition_count),
                    box_zorder_statistics(outcome, files),
                    box_clustering_statistics(outcome, files),
                    box_count(outcome.plan.bins.size()),
                    /*numBatches=*/1,
                    box_count(outcome.plan.considered_files.size()),
                    box_count(outcome.plan.considered_files.size() - outcome.removed_files.size()),
                    /*preserveInsertionOrder=*/false,
                    /*numFilesSkippedToReduceWriteAmplification=*/0,
                    /*numBytesSkippedToReduceWriteAmplification=*/0,
                    outcome.start_millis,
                    /*endTimeMs=*/0,
                    box_count(settings.thread_count),
                    /*totalScheduledTasks=*/0,
                    /*autoCompactParallelismStats=*/nullptr,
                    deletion_vectors.count == 0 ? Value() : Row{deletion_vectors.count, deletion_vectors.row_count},
                    column_count,
                    std::min(indexed_column_count, column_count)};
  return {.schema = make_optimize_schema(), .rows = {Row{format_location(snapshot.get_table_path()), metrics}}};
}

}  // namespace tenon::delta
