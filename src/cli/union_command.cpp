#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <filesystem>
#include <ranges>

#include "api/dataframe_state.hpp"
#include "casts/key_normalization.hpp"
#include "cli/common_types.hpp"
#include "cli/join_inputs.hpp"
#include "common/strings.hpp"
#include "connectors/connectors.hpp"
#include "connectors/directory/directory_connector.hpp"
#include "formats/file_format.hpp"
#include "runtime/parallel.hpp"

namespace tenon::cli {
namespace {

constexpr std::size_t kMaxListedItemCount = 10;
constexpr std::size_t kMaxListedPathCount = 3;

std::string format_list(std::vector<std::string> items, std::size_t max_item_count = kMaxListedItemCount) {
  const std::size_t omitted_count = items.size() - std::min(items.size(), max_item_count);
  items.resize(items.size() - omitted_count);
  return join_strings(items, ", ") + (omitted_count > 0 ? fmt::format(" and {} more", omitted_count) : "");
}

std::string get_match_key(const std::string& name) { return to_lower(trim_unicode_spaces(name)); }

/// Values grouped by key, with the keys in insertion order.
class OrderedMultimap {
 public:
  void add(const std::string& key, const std::string& value) {
    const auto [entry, is_inserted] = entry_indices_.try_emplace(key, entries.size());
    if (is_inserted) entries.emplace_back(key, std::vector<std::string>{});
    entries[entry->second].second.push_back(value);
  }

  std::vector<std::pair<std::string, std::vector<std::string>>> entries;

 private:
  absl::flat_hash_map<std::string, std::size_t> entry_indices_;
};

void print_schema_differences(const std::vector<FileColumns>& files, const std::vector<std::string>& result_columns) {
  OrderedMultimap paths_by_missing_columns;
  OrderedMultimap name_variants;
  absl::flat_hash_set<std::string> seen_names;
  const auto format_missing_columns = [&](const std::vector<std::string>& names) {
    absl::flat_hash_set<std::string> file_columns;
    for (const std::string& name : names) {
      file_columns.insert(get_match_key(name));
      if (seen_names.insert(name).second) name_variants.add(normalize_column_name(trim_unicode_spaces(name)), name);
    }
    std::vector<std::string> missing;
    for (const std::string& name : result_columns) {
      if (!file_columns.contains(get_match_key(name))) missing.push_back(quote_identifier(name));
    }
    return format_list(missing);
  };
  std::string missing;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (i == 0 || files[i].names != files[i - 1].names) missing = format_missing_columns(files[i].names);
    if (!missing.empty()) paths_by_missing_columns.add(missing, files[i].path);
  }
  for (const auto& [columns, paths] :
       std::span(paths_by_missing_columns.entries)
           .first(std::min(paths_by_missing_columns.entries.size(), kMaxListedItemCount)))
    print_message(fmt::format("Note: {} {} {}.", format_list(paths, kMaxListedPathCount),
                              paths.size() == 1 ? "lacks" : "lack", columns));
  if (paths_by_missing_columns.entries.size() > kMaxListedItemCount)
    print_message("Note: more files lack other columns.");
  for (auto& [key, names] : name_variants.entries) {
    const bool are_merged = std::ranges::all_of(
        names, [&](const std::string& name) { return get_match_key(name) == get_match_key(names[0]); });
    std::ranges::transform(names, names.begin(), quote_identifier);
    if (names.size() > 1)
      print_message(fmt::format("Note: {} differ only by {}.", format_list(names),
                                are_merged ? "case or by spaces around them, and are one column"
                                           : "case, spaces, hyphens or underscores, and are separate columns"));
  }
}

/// One table of many files is planned much faster than a union of many tables. Returns nullopt if only a union can
/// reconcile the column names or types of `paths`.
std::optional<DataFrame> try_read_as_one_table(const SparkSession& spark, const std::vector<std::string>& paths) try {
  if (!std::ranges::all_of(paths, [](const std::string& path) {
        std::error_code error_code;
        return std::filesystem::is_regular_file(path, error_code);
      }))
    return std::nullopt;
  const DataFrame rows = read_input(spark, paths, std::nullopt);
  const bool are_names_trimmed =
      std::ranges::all_of(rows.columns(), [](const std::string& name) { return name == trim_unicode_spaces(name); });
  return are_names_trimmed ? std::optional(rows) : std::nullopt;
} catch (const Error& error) {
  if (error.condition() != "CANNOT_MERGE_SCHEMAS") throw;
  return std::nullopt;
}

/// Returns the columns that become text, by their names in lower case. Spark would instead parse text, and so alter 007
/// or fail on N/A, and would round a long id to a DOUBLE.
absl::flat_hash_set<std::string> choose_text_columns(const std::vector<DataFrame>& inputs, bool is_text_output) {
  std::map<std::string, std::vector<InputColumn>> columns_by_name;
  for (const DataFrame& rows : inputs) {
    for (const StructField& field : rows.schema().fields)
      columns_by_name[to_lower(field.name)].push_back({rows, field});
  }
  absl::flat_hash_set<std::string> text_columns;
  for (const auto& [name, columns] : columns_by_name) {
    const auto has_type = [&](auto is_type) {
      return std::ranges::any_of(columns, [&](const InputColumn& column) { return is_type(column.field.dataType); });
    };
    const DataType& first_type = columns[0].field.dataType;
    const bool has_several_types = has_type([&](const DataType& type) { return type != first_type; });
    if (has_type([](const DataType& type) { return type == TypeId::String; }) ||
        (is_text_output && has_several_types && has_type([](const DataType& type) { return is_numeric(type); }))) {
      text_columns.insert(name);
    } else if (would_round_values(columns)) {
      print_message(fmt::format("Note: {} is text in the result, since no number type holds all of its values.",
                                quote_identifier(columns[0].field.name)));
      text_columns.insert(name);
    }
  }
  return text_columns;
}

DataFrame union_by_name(std::vector<DataFrame> inputs, bool is_text_output) {
  for (DataFrame& rows : inputs) {
    std::vector<std::string> names;
    for (const StructField& field : rows.schema().fields) names.push_back(trim_unicode_spaces(field.name));
    if (names != rows.columns()) rows = rows.toDF(names);
  }
  if (inputs.size() == 1) return inputs[0];
  const absl::flat_hash_set<std::string> text_columns = choose_text_columns(inputs, is_text_output);
  const auto is_text_column = [&](const std::string& name) { return text_columns.contains(to_lower(name)); };
  for (DataFrame& rows : inputs) {
    rows = restore_input_text(rows, is_text_column);
    for (const StructField& field : rows.schema().fields) {
      if (field.dataType == TypeId::String || is_nested(field.dataType) || !is_text_column(field.name)) continue;
      rows = rows.withColumn(field.name, rows[quote_identifier(field.name)].cast(StringType));
    }
  }
  std::vector<ast::RelationPtr> relations;
  std::ranges::transform(inputs, std::back_inserter(relations), get_relation);
  return make_dataframe(
      inputs[0].state()->session,
      ast::make_relation(ast::SetOperation{.by_name = true, .allow_missing_columns = true}, std::move(relations)));
}

}  // namespace

DataFrame union_files(const SparkSession& spark, const std::vector<std::string>& paths, const OutputOptions& output) {
  const auto typed_columns = output.is_plain_text() ? std::optional(std::vector<std::string>{}) : std::nullopt;
  const Settings settings = spark.state()->get_settings();
  std::vector<std::string> formats(paths.size());
  parallel_for(settings.thread_count, paths.size(),
               [&](std::size_t i) { formats[i] = detect_source_format(paths[i], settings); });
  const auto all_have_format = [&](std::string_view format) {
    return std::ranges::count(formats, format) == std::ssize(paths);
  };
  // When CSV files are read as one table, types are inferred from all of their values together.
  std::vector<std::optional<DataFrame>> opened_inputs{all_have_format("csv") ? read_input(spark, paths, typed_columns)
                                                      : all_have_format("parquet") ? try_read_as_one_table(spark, paths)
                                                                                   : std::nullopt};
  if (!opened_inputs[0]) {
    opened_inputs.resize(paths.size());
    parallel_for(settings.thread_count, paths.size(),
                 [&](std::size_t i) { opened_inputs[i] = read_input(spark, {paths[i]}, typed_columns); });
  }

  std::vector<DataFrame> inputs;
  std::vector<FileColumns> files;
  for (const auto& [rows, path, format] : std::views::zip(opened_inputs, paths, formats)) {
    if (!rows) continue;
    inputs.push_back(*rows);
    if (!find_format_by_name(format)) {
      files.push_back({path, rows->columns()});
      continue;
    }
    std::ranges::move(list_columns_by_file(*rows->state()->analyzed->plan->as<plan::Scan>()->table),
                      std::back_inserter(files));
  }
  const DataFrame result = union_by_name(std::move(inputs), output.is_plain_text());
  print_schema_differences(files, result.columns());
  return result;
}

}  // namespace tenon::cli
