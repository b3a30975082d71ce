#include "connectors/directory/clustered_writer.hpp"

#include "vector/partition_runs.hpp"

namespace tenon {

OrderedWriter::Commit ClusteredWriter::encode(std::vector<Batch> chunk) {
  std::vector<std::pair<std::size_t, Commit>> commits;
  std::size_t id = 0;
  std::vector<Batch> id_batches;
  const auto encode_id_batches = [&](bool is_last_id) {
    if (commits.empty() || is_last_id) {
      commits.emplace_back(id, open_writer(id).encode(std::exchange(id_batches, {})));
      return;
    }
    // No other chunk has rows of this id, so its file does not wait for the ordered commit.
    const std::unique_ptr<TaskWriter> writer = create_writer_(id);
    writer->encode(std::exchange(id_batches, {}))();
    finish_writer(*writer);
  };
  for (Batch& batch : chunk) {
    for (PartitionRun& run : split_by_partition(std::move(batch))) {
      if (run.partition != id && !id_batches.empty()) encode_id_batches(false);
      id = run.partition;
      id_batches.push_back(std::move(run.rows));
    }
  }
  encode_id_batches(true);
  return [this, commits = std::move(commits)] {
    for (const auto& [commit_id, commit] : commits) {
      finish_writers_before(commit_id);
      commit();
    }
    return true;
  };
}

TaskWriter& ClusteredWriter::open_writer(std::size_t id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = open_writers_.find(id); found != open_writers_.end()) return *found->second;
  return *open_writers_.emplace(id, create_writer_(id)).first->second;
}

void ClusteredWriter::finish_writers_before(std::size_t end_id) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (open_writers_.empty() || open_writers_.begin()->first >= end_id) return;
    const auto node = open_writers_.extract(open_writers_.begin());
    lock.unlock();
    finish_writer(*node.mapped());
  }
}

void ClusteredWriter::finish_writer(TaskWriter& writer) {
  writer.finish();
  const std::scoped_lock lock(mutex_);
  message_.files.append_range(writer.get_commit_message().files);
}

}  // namespace tenon
