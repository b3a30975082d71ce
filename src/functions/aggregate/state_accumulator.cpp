#include "functions/aggregate/state_accumulator.hpp"

#include "casts/prepared_args.hpp"
#include "vector/gather.hpp"

namespace tenon {

NonNullRows::NonNullRows(Vectors args, std::size_t row_count, bool reads_values) {
  if (reads_values) values = flatten_dictionaries(args);
  if (const Buffer validity = intersect_validity(args, row_count))
    indices = mask_to_indices(validity.as<std::uint8_t>(), row_count);
}

Vector combine_state_words(std::vector<Vector> word_columns) {
  if (word_columns.size() == 1) return word_columns[0];
  const DataType type = DataType::structOf(std::vector<StructField>(word_columns.size(), {"", LongType}));
  const std::size_t row_count = word_columns[0].size;
  return Vector::make_nested(type, row_count, {}, std::move(word_columns));
}

}  // namespace tenon
