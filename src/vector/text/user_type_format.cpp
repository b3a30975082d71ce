#include "vector/text/user_type_format.hpp"

#include <cstdint>

#include "vector/text/format.hpp"

namespace tenon {
namespace {

/// The fields of VectorUDT's struct.
enum VectorField : std::uint8_t { kKind, kSize, kIndices, kValues, kVectorFieldCount };
constexpr int kSparseKind = 0;

void append_elements(std::string& out, const Vector& arrays, std::size_t row, std::string_view separator) {
  const IndexRange range = arrays.at<IndexRange>(row);
  for (RowIndex i = range.offset; i < range.end(); ++i) {
    if (i > range.offset) out += separator;
    append_value(out, arrays.child(0), i, {}, TextStyle::Cast);
  }
}

/// "[1.0,2.0]" if it is dense, and "(3,[1],[2.0])" if it is sparse.
bool try_append_ml_vector(std::string& out, const Vector& vectors, std::size_t row) {
  const DataType& type = vectors.type;
  if (type.fields().size() != kVectorFieldCount || type.child(kKind) != TypeId::Byte ||
      type.child(kIndices) != TypeId::Array || type.child(kValues) != TypeId::Array)
    return false;
  row = vectors.get_physical_row(row);
  const bool is_sparse = vectors.child(kKind).get_integer(row) == kSparseKind;
  if (is_sparse) {
    append_value(out += '(', vectors.child(kSize), row, {}, TextStyle::Cast);
    append_elements(out += ",[", vectors.child(kIndices), row, ",");
    out += "],";
  }
  append_elements(out += '[', vectors.child(kValues), row, ",");
  out += is_sparse ? "])" : "]";
  return true;
}

}  // namespace

bool try_append_user_value(std::string& out, const Vector& values, std::size_t row) {
  const std::string_view json = values.type.userDefinedJson();
  if (json.contains(R"("org.apache.spark.ml.linalg.VectorUDT")") ||
      json.contains(R"("org.apache.spark.mllib.linalg.VectorUDT")"))
    return try_append_ml_vector(out, values, row);
  if (values.type != TypeId::Array || !json.contains(R"("org.apache.spark.sql.test.ExamplePointUDT")")) return false;
  append_elements(out += '(', values, row, ", ");
  out += ')';
  return true;
}

}  // namespace tenon
