#include "support/delta_fixture.hpp"

#include <fmt/format.h>

#include "connectors/delta/log/deletion_vector_file.hpp"
#include "connectors/delta/log/schema.hpp"

namespace tenon::test {

void DeltaFixture::create_table(const std::string& schema, std::vector<std::string> partition_columns,
                                delta::StringMap properties) {
  next_version = 0;
  metadata = {.id = "id",
              .schema_string = delta::format_schema(delta::parse_schema(schema)),
              .partition_columns = std::move(partition_columns),
              .configuration = std::move(properties)};
  const std::vector<std::string> features{"deletionVectors", "columnMapping", "typeWidening", "timestampNtz"};
  commit({.protocol = delta::Protocol{3, 7, features, features}, .metadata = metadata});
}

std::int64_t DeltaFixture::commit(const delta::Actions& actions) {
  directory.write_file(fmt::format("table/_delta_log/{:020}.json", next_version), delta::format_actions(actions));
  return next_version++;
}

delta::AddFile DeltaFixture::write_data_file(const std::string& query, std::string stats) {
  const std::string name = fmt::format("{}.parquet", file_count_++);
  spark.sql(query).write().file(directory.get_path(name));
  std::filesystem::rename(directory.get_path(name), table_path + "/" + name);
  return {.path = name, .stats = std::move(stats)};
}

delta::AddFile DeltaFixture::delete_rows(delta::AddFile file, const std::vector<std::int64_t>& row_indices) const {
  DeletionVector rows;
  rows.add_all(row_indices);
  const delta::DeletionVectorFile encoded = delta::encode_deletion_vector_file({&rows, 1});
  directory.write_file("table/" + encoded.name, encoded.content);
  file.deletion_vector = encoded.descriptors[0];
  return file;
}

DataFrame DeltaFixture::load(const std::map<std::string, std::string>& options) const {
  DataFrameReader reader = spark.read();
  for (const auto& [key, value] : options) reader.option(key, value);
  return reader.format("delta").load(table_path);
}

Lines DeltaFixture::query_table(const std::string& query) const {
  load().createOrReplaceTempView("t");
  return sort_lines(run_query(query));
}

std::string DeltaFixture::get_log_path(std::int64_t version, const std::string& suffix) const {
  return fmt::format("{}/_delta_log/{:020}.{}", table_path, version, suffix);
}

}  // namespace tenon::test
