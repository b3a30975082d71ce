#include "formats/parquet/variant_shredding_writer.hpp"

#include <atomic>
#include <utility>

#include "formats/parquet/variant_shredder.hpp"
#include "formats/parquet/variant_shredding_schema.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

class VariantShreddingWriter : public OrderedWriter {
 public:
  VariantShreddingWriter(StructType schema, std::size_t chunk_row_count, const Settings& settings,
                         ShreddedWriterFactory create_writer)
      : schema_(std::move(schema)),
        limits_{.max_column_count = settings.get_int("spark.sql.variant.shredding.maxSchemaWidth"),
                .max_depth = settings.get_int("spark.sql.variant.shredding.maxSchemaDepth")},
        chunk_row_count_(chunk_row_count),
        thread_count_(settings.thread_count),
        create_writer_(std::move(create_writer)) {}

  std::size_t get_chunk_row_count() const override { return chunk_row_count_; }

  Commit encode(std::vector<Batch> chunk) override {
    if (count_rows(chunk) == 0) return [] { return true; };
    if (has_writer_) return encode_shredded(std::move(chunk));
    // Only the order of the commits tells which chunk is the first, so that the schema does not depend on timing.
    return [this, chunk = std::move(chunk)]() mutable {
      start_writer(chunk);
      return encode_shredded(std::move(chunk))();
    };
  }

  void finish() override {
    start_writer({});
    writer_->finish();
  }

 private:
  void start_writer(std::span<const Batch> first_batches) {
    if (has_writer_) return;
    shredded_schema_ = infer_shredded_schema(schema_, first_batches, limits_);
    writer_ = create_writer_(shredded_schema_);
    has_writer_ = true;
  }

  Commit encode_shredded(std::vector<Batch> chunk) const {
    parallel_for(thread_count_, chunk.size(), [&](std::size_t batch_index) {
      std::vector<Vector>& columns = chunk[batch_index].columns;
      for (std::size_t i = 0; i < columns.size(); ++i)
        columns[i] = shred_variants(columns[i], shredded_schema_.fields[i].dataType);
    });
    return writer_->encode(std::move(chunk));
  }

  StructType schema_;
  ShreddingLimits limits_;
  std::size_t chunk_row_count_;
  std::size_t thread_count_;
  ShreddedWriterFactory create_writer_;
  /// Publishes the two members after it.
  std::atomic<bool> has_writer_ = false;
  StructType shredded_schema_;
  std::unique_ptr<OrderedWriter> writer_;
};

}  // namespace

std::unique_ptr<OrderedWriter> make_variant_shredding_writer(StructType schema, std::size_t chunk_row_count,
                                                             const Settings& settings,
                                                             ShreddedWriterFactory create_writer) {
  return std::make_unique<VariantShreddingWriter>(std::move(schema), chunk_row_count, settings,
                                                  std::move(create_writer));
}

}  // namespace tenon
