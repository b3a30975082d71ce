#include "execution/operator.hpp"
#include "execution/spill/materialized_rows.hpp"

namespace tenon {
namespace {

class LimitWriter : public OrderedWriter {
 public:
  LimitWriter(const plan::Limit& limit, const Settings& settings)
      : spill_(settings), remaining_offset_(limit.offset), remaining_row_count_(limit.count.value_or(SIZE_MAX)) {}

  std::size_t get_chunk_row_count() const override { return 1; }
  void finish() override {}
  Commit encode(std::vector<Batch> chunk) override {
    return [this, chunk = std::move(chunk)] {
      for (const Batch& batch : chunk) {
        const std::size_t skipped_row_count = std::min(remaining_offset_, batch.row_count);
        const std::size_t emitted_row_count = std::min(remaining_row_count_, batch.row_count - skipped_row_count);
        if (emitted_row_count > 0)
          batches.push_back(spill_.buffer_or_spill(batch.slice(skipped_row_count, emitted_row_count)));
        remaining_offset_ -= skipped_row_count;
        remaining_row_count_ -= emitted_row_count;
      }
      return remaining_row_count_ > 0;
    };
  }

  SpillableBatches batches;

 private:
  SpillWriter spill_;
  std::size_t remaining_offset_;
  std::size_t remaining_row_count_;
};

}  // namespace

OperatorPtr make_limit_operator(const PhysicalPlan& plan, const physical::Limit& limit, const OperatorPtr& input) {
  return make_operator(plan, {input}, [=](const Settings& settings) {
    LimitWriter writer(limit, settings);
    if (limit.count != 0) write_in_order(input->open(settings), writer, settings);
    return PipelineList{{make_spillable_source(std::move(writer.batches), settings)}};
  });
}

}  // namespace tenon
