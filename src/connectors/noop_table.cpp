#include "connectors/noop_table.hpp"

#include "common/errors.hpp"
#include "connectors/write_only_table.hpp"

namespace tenon {
namespace {

class NoopTaskWriter : public TaskWriter {
 public:
  std::size_t get_chunk_row_count() const override { return 1; }
  Commit encode(std::vector<Batch> /*chunk*/) override {
    return [] { return true; };
  }
  void finish() override {}
  CommitMessage get_commit_message() const override { return {}; }
};

class NoopTableWriter : public TableWriter {
 public:
  std::unique_ptr<TaskWriter> create_task_writer() override { return std::make_unique<NoopTaskWriter>(); }
  void commit(std::span<const CommitMessage> /*messages*/) override {}
};

}  // namespace

TableProviderPtr make_noop_table() {
  return make_write_only_table("noop", [](const WriteSpec& spec, const Settings&) {
    if (spec.mode != SaveMode::Append && spec.mode != SaveMode::Overwrite)
      throw_error("UNSUPPORTED_DATA_SOURCE_SAVE_MODE", "The format \"noop\" requires the mode append or overwrite.");
    return std::make_unique<NoopTableWriter>();
  });
}

}  // namespace tenon
