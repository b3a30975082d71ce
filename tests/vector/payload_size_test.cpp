// Compares the payload kernels with a reference that visits each value.

#include "vector/payload_size.hpp"

#include "support/random_tables.hpp"
#include "vector/builder.hpp"
#include "vector/collection_entries.hpp"
#include "vector/compare.hpp"
#include "vector/dictionary_builder.hpp"
#include "vector/gather.hpp"

namespace tenon::test {
namespace {

void append_random_value(VectorBuilder& builder, RandomGenerator& generator) {
  const DataType& type = builder.type();
  if (generator.one_in(6)) return builder.append_null();
  if (type == TypeId::String) return builder.append_string(std::string(generator.choose({0UZ, 5UZ, 40UZ, 900UZ}), 'x'));
  if (!is_nested(type)) return builder.append_integer(generator.next_index(100));
  const std::size_t entry_count = type == TypeId::Struct ? 1 : generator.next_index(4);
  for (std::size_t entry = 0; entry < entry_count; ++entry) {
    for (std::size_t i = 0; i < type.fields().size(); ++i) append_random_value(builder.child(i), generator);
  }
  builder.finish_nested_value();
}

/// Returns a non-empty vector that is flat, sliced, gathered, constant or a dictionary.
Vector make_random_vector(RandomGenerator& generator) {
  VectorBuilder builder(DataType::fromDDL(generator.choose(
      {"int", "string", "array<bigint>", "array<array<string>>", "map<int,string>", "struct<a:string,b:array<int>>"})));
  const std::size_t row_count = 2 + generator.next_index(40);
  for (std::size_t row = 0; row < row_count; ++row) append_random_value(builder, generator);
  const Vector flat = builder.finish();
  if (flat.type == TypeId::String && generator.one_in(2)) {
    DictionaryBuilder dictionary(StringType);
    const SelectionVector codes = dictionary.add_all(flat);
    return Vector::make_dictionary(dictionary.finish(), codes.buffer(), row_count);
  }
  const SelectionVector rows(1 + generator.next_index(row_count));
  for (RowIndex& row : rows) row = static_cast<RowIndex>(generator.next_index(row_count));
  return generator.choose({flat, flat.slice(1, row_count - 1), take(flat, rows), flat.repeat_row(1, row_count)});
}

std::size_t count_value_payload(const Vector& vector, std::size_t row) {
  if (vector.type == TypeId::String) return vector.get_string(row).size();
  if (!is_nested(vector.type) || (vector.is_null(row) && vector.type != TypeId::Struct)) return 0;
  std::size_t byte_count = 0;
  const IndexRange range = vector.get_child_range(row);
  for (const Vector& child : *vector.children) {
    for (std::size_t entry = range.offset; entry < range.end(); ++entry)
      byte_count += get_byte_width(child.type) + count_value_payload(child, entry);
  }
  return byte_count;
}

std::size_t count_expected_payload(const Vector& vector) {
  std::size_t byte_count = 0;
  for (std::size_t row = 0; row < vector.size; ++row) byte_count += count_value_payload(vector, row);
  return byte_count;
}

RC_GTEST_PROP(PayloadSizeProperty, CountsAnyRowRange, ()) {
  RandomGenerator generator(generate_seed());
  const Vector vector = make_random_vector(generator);
  const auto offset = static_cast<RowIndex>(generator.next_index(vector.size));
  const auto size = static_cast<RowIndex>(generator.next_index(vector.size - offset + 1));
  RC_ASSERT(count_payload_bytes(vector, {offset, size}) == count_expected_payload(vector.slice(offset, size)));
}

RC_GTEST_PROP(PayloadSizeProperty, SlicesAreBoundedMaximalAndComplete, ()) {
  RandomGenerator generator(generate_seed());
  const Vector vector = make_random_vector(generator);
  const std::size_t max_bytes = generator.choose({0UZ, 50UZ, 2000UZ, 1'000'000UZ});
  std::size_t next_row = 0;
  consume_within_bytes({vector.size, {vector}}, std::array{0UZ}, max_bytes, [&](const Batch& slice) {
    const std::size_t byte_count = count_expected_payload(slice.columns[0]);
    RC_ASSERT(slice.row_count == 1UZ || (slice.row_count > 1UZ && byte_count <= max_bytes));
    for (std::size_t row = 0; row < slice.row_count; ++row, ++next_row)
      RC_ASSERT(compare_values(slice.columns[0], row, vector, next_row) == 0);
    if (next_row < vector.size) RC_ASSERT(byte_count + count_value_payload(vector, next_row) > max_bytes);
    return true;
  });
  RC_ASSERT(next_row == vector.size);
}

RC_GTEST_PROP(PayloadSizeProperty, DroppingUnreferencedEntriesPreservesValues, ()) {
  RandomGenerator generator(generate_seed());
  const Vector vector = make_random_vector(generator);
  const Vector result = flatten_referenced_entries(vector);
  std::size_t referenced_count = 0;
  for (std::size_t row = 0; row < vector.size; ++row) {
    RC_ASSERT(compare_values(result, row, vector, row) == 0);
    if (is_nested(vector.type)) referenced_count += result.get_child_range(row).size;
  }
  if (is_nested(vector.type)) RC_ASSERT(result.child(0).size <= referenced_count);
}

}  // namespace
}  // namespace tenon::test
