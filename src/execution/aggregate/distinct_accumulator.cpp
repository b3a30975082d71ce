#include "execution/aggregate/distinct_accumulator.hpp"

#include "execution/aggregate/group_table.hpp"
#include "functions/scalar/sort_keys.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

std::vector<DataType> append_group_id_type(std::vector<DataType> types) {
  types.push_back(IntegerType);
  return types;
}

class DistinctAccumulator final : public Accumulator {
 public:
  explicit DistinctAccumulator(const AggregateFunction& function)
      : function_(function), distinct_rows_(append_group_id_type(get_types(function.args))) {}

  void resize(std::size_t group_count) override { group_count_ = group_count; }

  void update(Vectors args, RowIndices group_ids) override {
    std::vector<Vector> keys(args.begin(), args.end());
    keys.push_back(Vector::allocate(IntegerType, group_ids.size()));
    std::ranges::copy(group_ids, keys.back().data<RowIndex>());
    distinct_rows_.find_or_insert(keys, group_ids.size());
  }

  /// For each group, an array of structs of its arguments.
  Vector take_state() override {
    Batch distinct_rows = distinct_rows_.get_keys();
    const Vector group_ids = std::move(distinct_rows.columns.back());
    distinct_rows.columns.pop_back();
    StructType fields;
    for (const Vector& column : distinct_rows.columns) fields.add("", column.type);
    return group_into_arrays(
        Vector::make_nested(DataType::structOf(fields.fields), distinct_rows.row_count, {}, distinct_rows.columns),
        {group_ids.data<RowIndex>(), distinct_rows.row_count}, group_count_);
  }

  void merge(const Vector& state, RowIndices group_ids) override {
    const CollectionEntries entries = get_collection_entries(state);
    for (RowIndex& parent : entries.parent_rows) parent = group_ids[parent];
    update(*take(state.child(0), entries.child_indices).children, entries.parent_rows);
  }

  Vector finalize() override {
    Batch distinct_rows = distinct_rows_.get_keys();
    for (Vector& column : distinct_rows.columns) column = normalize_zeros(column);
    const std::unique_ptr<Accumulator> inner = function_.create_accumulator();
    inner->resize(group_count_);
    inner->update(std::span(distinct_rows.columns).first(function_.args.size()),
                  {distinct_rows.columns.back().data<RowIndex>(), distinct_rows.row_count});
    return inner->finalize();
  }

  std::size_t estimate_byte_count() const override { return distinct_rows_.estimate_byte_count(); }

 private:
  const AggregateFunction& function_;
  GroupTable distinct_rows_;
  std::size_t group_count_ = 0;
};

}  // namespace

std::unique_ptr<Accumulator> create_distinct_accumulator(const AggregateFunction& function) {
  return std::make_unique<DistinctAccumulator>(function);
}

}  // namespace tenon
