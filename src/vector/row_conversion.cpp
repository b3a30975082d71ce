#include "vector/row_conversion.hpp"

#include "common/errors.hpp"
#include "vector/values.hpp"

namespace tenon {
namespace {

void check_row_lengths(const std::vector<Row>& rows, std::size_t column_count) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].size() != column_count)
      throw_error("STRUCT_ARRAY_LENGTH_MISMATCH", "Row {} has {} values, but the schema has {} columns.", i + 1,
                  rows[i].size(), column_count);
  }
}

}  // namespace

Batch rows_to_batch(const std::vector<Row>& rows, const StructType& schema) {
  check_row_lengths(rows, schema.fields.size());
  Batch batch{rows.size()};
  for (const StructField& field : schema.fields) {
    VectorBuilder column(field.dataType, rows.size());
    for (const Row& row : rows) append_boxed_value(column, row[batch.columns.size()], field.nullable, field.name);
    batch.columns.push_back(column.finish());
  }
  return batch;
}

Row get_row(const Batch& batch, std::size_t row) {
  std::vector<Value> values;
  values.reserve(batch.columns.size());
  for (const Vector& column : batch.columns) values.push_back(get_boxed_value(column, row));
  return Row(std::move(values));
}

StructType infer_schema(const std::vector<Row>& rows, const std::vector<std::string>& names) {
  check_row_lengths(rows, names.size());
  StructType schema;
  for (const std::string& name : names) {
    DataType type;
    for (const Row& row : rows) type = merge_inferred_types(type, infer_value_type(row[schema.fields.size()]));
    schema.add(name, type);
  }
  return schema;
}

}  // namespace tenon
