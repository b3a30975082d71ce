#include <algorithm>

#include "execution/operator.hpp"
#include "runtime/memory_reservation.hpp"
#include "vector/gather.hpp"
#include "vector/payload_size.hpp"

namespace tenon {
namespace {

/// Emits one row for each entry of the collections in one batch: the passthrough columns, the entry's position, and
/// the entry. An output batch is bounded by both rows and bytes.
class Generator {
 public:
  /// The last column of `input` has the collections. With `is_outer`, a NULL or empty one yields a row of NULLs.
  Generator(Batch input, bool is_outer, std::size_t max_row_count, std::size_t max_bytes)
      : collection_(flatten(input.columns.back())),
        passthrough_(std::move(input)),
        is_outer_(is_outer),
        max_row_count_(max_row_count),
        max_bytes_(max_bytes) {
    passthrough_.columns.pop_back();
    for (const Vector& column : passthrough_.columns) {
      fixed_row_bytes_ += get_byte_width(column.type);
      if (has_payload(column.type)) payload_columns_.push_back(&column);
    }
    for (std::size_t i = 0; i < collection_.children->size(); ++i)
      entry_columns_.push_back(passthrough_.columns.size() + 1 + i);
  }

  /// Returns whether `next` needs more input.
  bool emit_rows(BatchConsumer next) {
    for (RowIndex row = 0; row < passthrough_.row_count; ++row) {
      const IndexRange entries = collection_.is_null(row) ? IndexRange{} : collection_.data<IndexRange>()[row];
      const std::size_t row_bytes = count_row_bytes(row);
      for (RowIndex position = 0; position < std::max<RowIndex>(entries.size, is_outer_); ++position) {
        const bool is_full = pending_count_ == max_row_count_ || pending_bytes_ + row_bytes > max_bytes_;
        if (is_full && !flush(next)) return false;
        input_rows_[pending_count_] = row;
        positions_[pending_count_] = position;
        entry_indices_[pending_count_] = entries.size == 0 ? kNoRow : entries.offset + position;
        ++pending_count_;
        pending_bytes_ += row_bytes;
      }
    }
    return flush(next);
  }

 private:
  /// Returns the size of the passthrough values, which each generated row repeats.
  std::size_t count_row_bytes(RowIndex row) const {
    std::size_t byte_count = fixed_row_bytes_;
    for (const Vector* column : payload_columns_)
      byte_count += count_payload_bytes(*column, {.offset = row, .size = 1});
    return byte_count;
  }

  bool flush(BatchConsumer next) {
    if (pending_count_ == 0) return true;
    const std::size_t row_count = std::exchange(pending_count_, 0);
    pending_bytes_ = 0;
    const RowIndices entry_indices(entry_indices_.data(), row_count);

    Batch output = take(passthrough_, {input_rows_.data(), row_count});
    const SelectionVector positions(row_count);
    std::copy_n(positions_.data(), row_count, positions.data());
    output.columns.push_back(Vector::make_flat(IntegerType, positions));
    if (is_outer_) output.columns.back().validity = compute_match_mask(entry_indices);
    for (const Vector& child : *collection_.children)
      output.columns.push_back(is_outer_ ? take_or_null(child, entry_indices) : take(child, entry_indices));
    return consume_within_bytes(std::move(output), entry_columns_, max_bytes_, next);
  }

  Vector collection_;
  Batch passthrough_;
  bool is_outer_;
  std::size_t max_row_count_;
  std::size_t max_bytes_;
  std::size_t fixed_row_bytes_ = 0;
  std::vector<const Vector*> payload_columns_;
  /// Indices into an output batch.
  std::vector<std::size_t> entry_columns_;

  // The rows that have not been emitted yet.
  std::size_t pending_count_ = 0;
  std::size_t pending_bytes_ = 0;
  SelectionVector input_rows_{max_row_count_};
  SelectionVector positions_{max_row_count_};
  SelectionVector entry_indices_{max_row_count_};
};

}  // namespace

OperatorPtr make_generate_operator(const PhysicalPlan& plan, const physical::Generate& generate,
                                   const OperatorPtr& input) {
  Exprs exprs = generate.passthrough;
  exprs.push_back(generate.logical.collection);
  return make_operator(plan, {input}, [=, is_outer = generate.logical.outer](const Settings& settings) {
    const auto transform = [is_outer, max_row_count = settings.batch_rows, max_bytes = get_max_batch_bytes(settings)](
                               Batch batch, std::size_t, BatchConsumer next) {
      return Generator(std::move(batch), is_outer, max_row_count, max_bytes).emit_rows(next);
    };
    return add_transform(open_projected(*input, exprs, settings), transform);
  });
}

}  // namespace tenon
