#pragma once

#include <parquet/types.h>

#include "vector/vector.hpp"

namespace parquet {
class ColumnDescriptor;
}

namespace tenon {

/// Returns true if the values of `column` convert to `type` with no check.
bool has_plain_values(const parquet::ColumnDescriptor& column, const DataType& type);

/// Decodes values in the PLAIN encoding, other than booleans. Strings, and numbers if possible, reference the input.
/// Each function throws if the input has too few values.
class PlainDecoder {
 public:
  /// Requires has_plain_values.
  PlainDecoder(const parquet::ColumnDescriptor& column, DataType type);

  void set_input(PaddedBytes input) { input_ = std::move(input); }
  /// Returns the size of an encoded value, or 0 for a string.
  std::size_t get_encoded_width() const { return encoded_width_; }

  std::string_view get_remaining_input() const { return input_.bytes; }

  Vector decode(std::size_t value_count);
  /// Decodes the values at the ascending `positions`, of which there is at least one, and stops after the last.
  Vector decode_at(RowIndices positions);
  void skip(std::size_t value_count);

 private:
  Vector convert_fixed_values(const char* bytes, std::size_t value_count, BufferOwner owner) const;
  template <class GetPosition>
  Vector decode_strings(std::size_t value_count, GetPosition get_position);

  DataType type_;
  parquet::Type::type physical_type_;
  std::size_t encoded_width_;
  PaddedBytes input_;
};

}  // namespace tenon
