#pragma once

#include "execution/pipeline.hpp"
#include "execution/spill/spill_writer.hpp"

// Rows that are materialized to be read later: in memory while the memory limit allows, and otherwise on disk.
namespace tenon {

SpillableBatches materialize_rows(const PipelineList& input, const Settings& settings);
/// Returns morsels of about `rows_per_morsel` rows. Zero selects the default size.
MorselSource make_spillable_source(SpillableBatches batches, const Settings& settings, std::size_t rows_per_morsel = 0);
TableProviderPtr make_spillable_table(StructType schema, SpillableBatches batches);

/// Materializes everything that is written to it in `batches`.
class MaterializingWriter : public OrderedWriter {
 public:
  explicit MaterializingWriter(const Settings& settings) : spill_writer_(settings) {}

  std::size_t get_chunk_row_count() const override { return 1; }
  Commit encode(std::vector<Batch> chunk) override;
  void finish() override {}

  SpillableBatches batches;

 private:
  SpillWriter spill_writer_;
};

}  // namespace tenon
