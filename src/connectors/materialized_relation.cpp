#include "connectors/materialized_relation.hpp"

#include "connectors/write_only_table.hpp"
#include "execution/spill/materialized_rows.hpp"

namespace tenon {
namespace {

class MaterializingTaskWriter : public TaskWriter {
 public:
  MaterializingTaskWriter(const Settings& settings, SpillableBatches& result) : writer_(settings), result_(result) {}

  std::size_t get_chunk_row_count() const override { return writer_.get_chunk_row_count(); }
  Commit encode(std::vector<Batch> chunk) override { return writer_.encode(std::move(chunk)); }
  void finish() override { result_ = std::move(writer_.batches); }
  CommitMessage get_commit_message() const override { return {}; }

 private:
  MaterializingWriter writer_;
  SpillableBatches& result_;
};

class MaterializingTableWriter : public TableWriter {
 public:
  MaterializingTableWriter(Settings settings, SpillableBatches& result)
      : settings_(std::move(settings)), result_(result) {}

  std::unique_ptr<TaskWriter> create_task_writer() override {
    return std::make_unique<MaterializingTaskWriter>(settings_, result_);
  }
  void commit(std::span<const CommitMessage> /*messages*/) override {}

 private:
  Settings settings_;
  SpillableBatches& result_;
};

}  // namespace

ast::RelationPtr materialize_relation(const ast::RelationPtr& rows, const QueryRunner& runner) {
  const AnalyzedRelationPtr analyzed = runner.analyze(rows);
  SpillableBatches batches;
  const auto begin_write = [&batches](const WriteSpec&, const Settings& settings) {
    return std::make_unique<MaterializingTableWriter>(settings, batches);
  };
  runner.write(ast::make_relation(ast::Resolved{analyzed}), make_write_only_table("memory", begin_write), {},
               /*observes_partitions=*/false);
  return ast::make_relation(ast::Source{make_spillable_table(analyzed->to_query().schema, std::move(batches))});
}

}  // namespace tenon
