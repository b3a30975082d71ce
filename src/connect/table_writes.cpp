#include "connect/table_writes.hpp"

#include "common/options.hpp"
#include "connect/translator.hpp"
#include "tenon/readwriter.hpp"

namespace tenon::connect {

void run_dataframe_writer(const proto::WriteOperation& message, const DataFrame& input) {
  static constexpr const char* kSaveModes[] = {"error", "append", "overwrite", "error", "ignore"};
  DataFrameWriter writer = input.write();
  writer.format(message.source())
      .mode(proto::WriteOperation::SaveMode_IsValid(message.mode()) ? kSaveModes[message.mode()] : "unknown")
      .partitionBy(to_strings(message.partitioning_columns()))
      .sortBy(to_strings(message.sort_column_names()))
      .clusterBy(to_strings(message.clustering_columns()));
  if (message.has_bucket_by())
    writer.bucketBy(message.bucket_by().num_buckets(), to_strings(message.bucket_by().bucket_column_names()));
  if (message.with_schema_evolution()) writer.withSchemaEvolution();
  for (const auto& [name, value] : message.options()) writer.option(name, value);
  if (message.has_path()) return writer.save(message.path());
  if (!message.has_table())
    return writer.save(Options({message.options().begin(), message.options().end()}).get_string("path").value_or(""));
  switch (message.table().save_method()) {
    case proto::WriteOperation::SaveTable::TABLE_SAVE_METHOD_SAVE_AS_TABLE:
      return writer.saveAsTable(message.table().table_name());
    case proto::WriteOperation::SaveTable::TABLE_SAVE_METHOD_INSERT_INTO:
      return writer.insertInto(message.table().table_name());
    default: throw_unsupported("a write to a table with no save method");
  }
}

void PlanTranslator::write_to_table(const proto::WriteOperationV2& message, const DataFrame& input) {
  using Message = proto::WriteOperationV2;
  DataFrameWriterV2 writer = input.writeTo(message.table_name());
  writer.usingFormat(message.provider())
      .partitionedBy(translate_columns(message.partitioning_columns()))
      .clusterBy(to_strings(message.clustering_columns()));
  if (message.with_schema_evolution()) writer.withSchemaEvolution();
  for (const auto& [name, value] : message.options()) writer.option(name, value);
  for (const auto& [name, value] : message.table_properties()) writer.tableProperty(name, value);
  switch (message.mode()) {
    case Message::MODE_CREATE: return writer.create();
    case Message::MODE_REPLACE: return writer.replace();
    case Message::MODE_CREATE_OR_REPLACE: return writer.createOrReplace();
    case Message::MODE_APPEND: return writer.append();
    case Message::MODE_OVERWRITE: return writer.overwrite(Column(translate_expression(message.overwrite_condition())));
    case Message::MODE_OVERWRITE_PARTITIONS: return writer.overwritePartitions();
    default: throw_unsupported("writeTo with no mode");
  }
}

}  // namespace tenon::connect
