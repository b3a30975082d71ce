#include "api/dataframe_state.hpp"
#include "commands/dataframe_writes.hpp"
#include "sql/sql.hpp"
#include "tenon/readwriter.hpp"

namespace tenon {

DataFrameWriterV2 DataFrame::writeTo(std::string table) const { return {*this, std::move(table)}; }

DataFrameWriterV2& DataFrameWriterV2::usingFormat(std::string name) {
  format_ = std::move(name);
  return *this;
}

DataFrameWriterV2& DataFrameWriterV2::option(const std::string& name, const OptionValue& value) {
  options_[name] = value.text;
  return *this;
}

DataFrameWriterV2& DataFrameWriterV2::tableProperty(const std::string& name, const OptionValue& value) {
  properties_[name] = value.text;
  return *this;
}

DataFrameWriterV2& DataFrameWriterV2::partitionedBy(const Columns& columns) {
  partitioning_ = columns.columns;
  return *this;
}

DataFrameWriterV2& DataFrameWriterV2::clusterBy(const Names& columns) {
  cluster_by_ = columns.names;
  return *this;
}

DataFrameWriterV2& DataFrameWriterV2::withSchemaEvolution() {
  evolves_schema_ = true;
  return *this;
}

DataFrameWrite DataFrameWriterV2::describeWrite() const {
  DataFrameWrite write{.rows = dataframe_.state()->analyzed,
                       .format = format_,
                       .options = options_,
                       .properties = properties_,
                       .clustering_columns = parse_field_paths(cluster_by_),
                       .evolves_schema = evolves_schema_};
  for (const Column& column : partitioning_) write.partitioning.push_back(to_partition_field(*column.tree()));
  return write;
}

void DataFrameWriterV2::create() const {
  write_to_new_table(describeWrite(), sql::parse_table_identifier(table_), ast::CreateTable::Mode::Create,
                     *dataframe_.state()->session);
}

void DataFrameWriterV2::replace() const {
  write_to_new_table(describeWrite(), sql::parse_table_identifier(table_), ast::CreateTable::Mode::Replace,
                     *dataframe_.state()->session);
}

void DataFrameWriterV2::createOrReplace() const {
  write_to_new_table(describeWrite(), sql::parse_table_identifier(table_), ast::CreateTable::Mode::CreateOrReplace,
                     *dataframe_.state()->session);
}

void DataFrameWriterV2::append() const {
  write_to_existing_table(describeWrite(), sql::parse_table_identifier(table_), ast::Insert::Mode::Append, nullptr,
                          *dataframe_.state()->session);
}

void DataFrameWriterV2::overwrite(const Column& condition) const {
  write_to_existing_table(describeWrite(), sql::parse_table_identifier(table_), ast::Insert::Mode::ReplaceWhere,
                          condition.tree(), *dataframe_.state()->session);
}

void DataFrameWriterV2::overwritePartitions() const {
  write_to_existing_table(describeWrite(), sql::parse_table_identifier(table_), ast::Insert::Mode::OverwritePartitions,
                          nullptr, *dataframe_.state()->session);
}

}  // namespace tenon
