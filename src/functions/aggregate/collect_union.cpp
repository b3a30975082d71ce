#include "functions/aggregate/holistic.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/element_set.hpp"
#include "functions/scalar/negative_zero.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Appends the elements of arrays, and removes duplicates whenever their number has doubled.
class UnionAccumulator final : public ValueBufferingAccumulator {
 public:
  explicit UnionAccumulator(DataType type) : type_(std::move(type)), elements_(type_.child(0)) {}

  void resize(std::size_t group_count) override { group_count_ = group_count; }
  void update(Vectors args, RowIndices group_ids) override { merge(flatten(args[0]), group_ids); }
  Vector take_state() override { return finalize(); }

  void merge(const Vector& arrays, RowIndices group_ids) override {
    const CollectionEntries entries = get_collection_entries(arrays);
    elements_.append_rows(arrays.child(0), entries.child_indices);
    for (const RowIndex parent : entries.parent_rows) group_ids_.push_back(group_ids[parent]);
    if (group_ids_.size() > max_element_count_) remove_duplicates();
  }

  Vector finalize() override {
    remove_duplicates();
    Vector arrays = group_into_arrays(elements_.finish(), group_ids_, group_count_);
    arrays.type = type_;
    return arrays;
  }

  std::size_t estimate_byte_count() const override {
    return estimate_byte_size(Batch{elements_.size(), {elements_.finish()}}) + group_ids_.size() * sizeof(RowIndex);
  }

 private:
  static constexpr std::size_t kMinBufferedCount = 1 << 16;

  void remove_duplicates() {
    const Vector elements = std::exchange(elements_, VectorBuilder(type_.child(0))).finish();
    const RowBuckets buckets = bucket_rows(group_ids_, group_count_);
    const bool keeps_nulls = type_.fields()[0].nullable;
    group_ids_.clear();
    for (RowIndex group = 0; group < group_count_; ++group) {
      ElementSet distinct_elements;
      for (const RowIndex row :
           std::span(buckets.rows).subspan(buckets.ranges[group].offset, buckets.ranges[group].size)) {
        if ((!keeps_nulls && elements.is_null(row)) || !distinct_elements.insert(elements, row)) continue;
        elements_.append_from(elements, row);
        group_ids_.push_back(group);
      }
    }
    max_element_count_ = 2 * group_ids_.size() + group_count_ + kMinBufferedCount;
  }

  DataType type_;
  VectorBuilder elements_;
  TrackedVector<RowIndex> group_ids_;
  std::size_t group_count_ = 0;
  std::size_t max_element_count_ = kMinBufferedCount;
};

AggregateFunction bind_collect_union(CallSite& site, bool respects_nulls) {
  if (site.type(0) != TypeId::Array) site.throw_type_mismatch(0, "ARRAY");
  if (contains_type(site.type(0), TypeId::Map))
    site.throw_invalid_arguments("UNSUPPORTED_INPUT_TYPE", "maps cannot be compared");
  normalize_negative_zero(site, 0);
  const DataType type = DataType::array(site.type(0).child(0), respects_nulls);
  return {.name = site.name, .type = type, .nullable = false, .args = site.args, .create_accumulator = [type] {
            return std::make_unique<UnionAccumulator>(type);
          }};
}

}  // namespace

void register_collect_union(FunctionRegistry& registry) {
  registry.add_aggregate("collect_union", 1, [](CallSite& site) { return bind_collect_union(site, false); });
  registry
      .add_aggregate("[collect_union_respect_nulls]", 1, [](CallSite& site) { return bind_collect_union(site, true); })
      .set_label_format("collect_union({}) RESPECT NULLS");
}

}  // namespace tenon
