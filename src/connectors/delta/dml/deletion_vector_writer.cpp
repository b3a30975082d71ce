#include "connectors/delta/dml/deletion_vector_writer.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "common/strings.hpp"
#include "connectors/delta/log/deletion_vector_file.hpp"
#include "connectors/delta/read/snapshot_scan.hpp"

namespace tenon::delta {
namespace {

/// Returns the number of rows in the Parquet file, deleted or not.
std::int64_t count_physical_rows(const Transaction& transaction, std::size_t file_index, const AddFile& file) {
  if (const std::optional<std::int64_t> record_count = find_record_count(file.stats)) return *record_count;
  const TableProviderPtr rows =
      open_snapshot(transaction.get_snapshot(), {.file_indices = FileIndices{file_index}}, transaction.get_settings());
  const ast::Select count{{ast::make_call("count", {ast::make_int_literal(1)})}};
  const std::vector<Batch> result =
      transaction.get_runner().collect(ast::make_relation(count, {ast::make_relation(ast::Source{rows})}));
  return result.at(0).columns[0].at<std::int64_t>(0) + (file.deletion_vector ? file.deletion_vector->cardinality : 0);
}

/// Returns `stats` for a file whose bounds may belong to deleted rows. The bounds keep their text, since parsing would
/// round wide decimals. Statistics that are not valid JSON are dropped.
std::string widen_statistics(const std::string& stats, std::int64_t physical_row_count) {
  std::string column_statistics;
  const simdjson::padded_string padded(stats);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  if (parser.iterate(padded).get(document) == simdjson::SUCCESS) {
    for (const std::string_view key : {"minValues", "maxValues", "nullCount"}) {
      std::string_view json;
      if (document.find_field_unordered(key).raw_json().get(json) == simdjson::SUCCESS)
        column_statistics += fmt::format(R"(,"{}":{})", key, trim_whitespace(json));
      document.rewind();
    }
  }
  return fmt::format(R"({{"numRecords":{}{},"tightBounds":false}})", physical_row_count, column_statistics);
}

}  // namespace

void write_deletion_vectors(Transaction& transaction, const DeletedRows& deleted_rows) {
  if (deleted_rows.empty()) return;
  const std::vector<AddFilePtr>& files = transaction.get_snapshot()->get_files(transaction.get_settings());
  std::vector<const DeletionVectorDescriptor*> old_descriptors;
  for (const auto& [file_index, rows] : deleted_rows) {
    const auto& descriptor = files[file_index]->deletion_vector;
    old_descriptors.push_back(descriptor ? &*descriptor : nullptr);
  }
  std::vector<DeletionVector> vectors =
      read_deletion_vectors(transaction.get_table_path(), old_descriptors, transaction.get_settings());
  for (std::size_t i = 0; const auto& [file_index, rows] : deleted_rows) vectors[i++].merge(rows);

  const DeletionVectorFile encoded = encode_deletion_vector_file(vectors);
  transaction.write_auxiliary_file(encoded.name, encoded.content);
  for (std::size_t i = 0; const auto& [file_index, rows] : deleted_rows) {
    const AddFile& old_file = *files[file_index];
    AddFile file = old_file;
    file.data_change = true;
    file.deletion_vector = encoded.descriptors[i++];
    file.stats = widen_statistics(old_file.stats, count_physical_rows(transaction, file_index, old_file));
    transaction.remove_file(old_file);
    transaction.add_file(std::move(file));
  }
}

}  // namespace tenon::delta
