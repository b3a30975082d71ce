#include "formats/parquet/chunk_dictionary.hpp"

#include "vector/dictionary_builder.hpp"
#include "vector/value_range.hpp"

namespace tenon {
namespace {

constexpr std::size_t kMaxDictionaryBytes = 1 << 20;

DictionaryEncoding encode_by_range(std::span<const Vector> vectors, const ValueRange& range) {
  const DataType& type = vectors[0].type;
  const SelectionVector code_table(static_cast<std::size_t>(range.max - range.min) + 1, kNoRow);
  VectorBuilder dictionary(type);
  DictionaryEncoding encoding;
  visit_integer(type, [&]<class T>(T) {
    for (const Vector& vector : vectors) {
      const SelectionVector indices(vector.size);
      const T* values = vector.data<T>();
      RowIndex* __restrict out = indices.data();
      RowIndex* codes_by_value = code_table.data();
      for (std::size_t i = 0, size = vector.size; i < size; ++i) {
        RowIndex& code = codes_by_value[static_cast<std::size_t>(values[i] - range.min)];
        if (code == kNoRow) [[unlikely]] {
          code = static_cast<RowIndex>(dictionary.size());
          dictionary.append(values[i]);
        }
        out[i] = code;
      }
      encoding.codes.push_back(Vector::make_flat(IntegerType, indices));
    }
  });
  encoding.dictionary = dictionary.finish();
  return encoding;
}

/// Fixed-width values are hashed as byte strings, so one table serves every type.
std::optional<DictionaryEncoding> encode_by_hash(std::span<const Vector> vectors, std::size_t value_count) {
  const DataType& type = vectors[0].type;
  const std::size_t width = get_byte_width(type);
  DictionaryBuilder builder(BinaryType);
  DictionaryEncoding encoding;
  std::size_t encoded_count = 0;
  for (const Vector& vector : vectors) {
    Vector strings = vector;
    if (!is_string_or_binary(type)) {
      strings = Vector::allocate(BinaryType, vector.size);
      for (std::size_t i = 0; i < vector.size; ++i)
        strings.data<StringView>()[i] = StringView({vector.data<char>() + i * width, width});
    }
    encoding.codes.push_back(Vector::make_flat(IntegerType, builder.add_all(strings)));
    encoded_count += vector.size;
    // Among n values drawn from d distinct values, about n * n / 2d repeat, so few early repeats imply a large d.
    const bool is_mostly_distinct =
        encoded_count >= 2048 &&
        (encoded_count - builder.size()) * value_count < encoded_count * std::min(encoded_count, value_count / 16);
    if (is_mostly_distinct || builder.size() > value_count / 2 + 16 || builder.string_bytes() > kMaxDictionaryBytes)
      return std::nullopt;
  }
  const Vector strings = builder.finish()->front();
  encoding.dictionary =
      is_string_or_binary(type) ? strings.reinterpret_type(type) : Vector::allocate(type, strings.size);
  for (std::size_t i = 0; !is_string_or_binary(type) && i < strings.size; ++i)
    std::ranges::copy(strings.get_string(i), encoding.dictionary.data<char>() + i * width);
  return encoding;
}

}  // namespace

std::optional<DictionaryEncoding> try_encode_dictionary(std::span<const Vector> vectors, std::size_t value_count) {
  const DataType& type = vectors[0].type;
  if (value_count == 0 || type == TypeId::Boolean) return std::nullopt;
  if (const auto range = find_narrow_range(vectors, value_count / 2)) return encode_by_range(vectors, *range);
  // A sample rejects a chunk whose values are nearly all distinct.
  constexpr std::size_t kSampleValueCount = 4096;
  if (vectors[0].size > kSampleValueCount && !vectors[0].is_dictionary() &&
      !encode_by_hash(std::array{vectors[0].slice(0, kSampleValueCount)}, value_count))
    return std::nullopt;
  return encode_by_hash(vectors, value_count);
}

}  // namespace tenon
