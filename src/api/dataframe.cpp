#include <unistd.h>
#include <ranges>

#include "analyzer/metadata_columns.hpp"
#include "api/dataframe_state.hpp"
#include "api/show.hpp"
#include "commands/commands.hpp"
#include "commands/evaluation.hpp"
#include "commands/run_query.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "common/terminal_text.hpp"
#include "filesystem/storage.hpp"
#include "formats/arrow/c_stream.hpp"
#include "join_report/join_report.hpp"
#include "plan/cross_join.hpp"
#include "plan/nearest_join.hpp"
#include "plan/partitioning_hints.hpp"
#include "runtime/parallel.hpp"
#include "sql/sql.hpp"
#include "tenon/functions.hpp"
#include "tenon/na.hpp"
#include "tenon/readwriter.hpp"
#include "vector/row_conversion.hpp"
#include "vector/text/binary_style.hpp"

namespace tenon {
namespace {

using SetKind = ast::SetOperation::Kind;

DataFrame apply_binary(const DataFrame& left, const DataFrame& right, ast::Relation::Node node) {
  return make_dataframe(left.state()->session,
                        ast::make_relation(std::move(node), {get_relation(left), get_relation(right)}));
}

Query get_dataframe_query(const DataFrame& dataframe) { return dataframe.state()->get_query(); }
Settings get_session_settings(const DataFrame& dataframe) { return dataframe.state()->session->get_settings(); }

ShowOptions make_show_options(int row_count, int truncate, ShowOptions::Layout form) {
  return {static_cast<std::size_t>(std::max(row_count, 0)), static_cast<std::size_t>(std::max(truncate, 0)), form};
}

ShowOptions::Layout get_text_form(bool vertical) {
  return vertical ? ShowOptions::Layout::Records : ShowOptions::Layout::Table;
}

ast::Join set_join_type(ast::Join join, std::string_view how) {
  join.type = parse_join_type(how);
  return equals_ignoring_case(how, "cross") ? ast::make_cross_join(std::move(join)) : join;
}

}  // namespace

void create_dataframe_view(const DataFrame& dataframe, std::string_view name, CreateMode mode, bool is_global) {
  // As in Spark, a qualifier in `name` is ignored.
  execute_command(ast::CreateView{.identifier = TableIdentifier::for_temporary_view(
                                      sql::parse_table_identifier(name).name, is_global),
                                  .replaces_existing = mode == CreateMode::Replace,
                                  .source = get_relation(dataframe)},
                  *dataframe.state()->session);
}

std::string format_dataframe(const DataFrame& dataframe, const ShowOptions& options) {
  const Settings settings = get_session_settings(dataframe);
  std::vector<Batch> batches = collect_result(
      get_dataframe_query(dataframe.limit(static_cast<std::int64_t>(options.max_row_count) + 1)), settings);
  const BinaryStyle binary_style = get_binary_style(settings);
  for (Batch& batch : batches) {
    for (Vector& column : batch.columns) column = format_binary_values(column, binary_style);
  }
  return format_batches(dataframe.columns(), batches, options, settings.time_zone);
}

StructType DataFrame::schema() const { return state_->analyzed->to_query().schema; }

Column DataFrame::metadataColumn(std::string_view name) const {
  return Column(make_metadata_reference(state_->analyzed, name));
}

Column DataFrame::col(std::string_view name) const {
  const ast::ExprPtr column = sql::parse_column_name(name, state_->analyzed);
  const auto* reference = column->as<ast::Name>();
  if (reference && !match_name(*state_->analyzed, reference->parts, get_session_settings(*this)).column)
    throw_unresolved_column(reference->parts, state_->analyzed->visible);
  return Column(column);
}

DataFrame DataFrame::select(const Columns& columns) const {
  return apply_relation(*this, ast::Select{to_ast_exprs(columns)});
}

DataFrame DataFrame::selectExpr(const Names& expressions) const {
  ast::Select select;
  for (const std::string& text : expressions.names) select.items.push_back(parse_expression(text, *state_->session));
  return apply_relation(*this, std::move(select));
}

DataFrame DataFrame::filter(const Column& condition) const {
  return apply_relation(*this, ast::Filter{condition.tree()});
}
DataFrame DataFrame::filter(std::string_view condition) const {
  return apply_relation(*this, ast::Filter{parse_expression(condition, *state_->session)});
}
DataFrame DataFrame::withColumn(const std::string& name, const Column& value) const {
  return apply_relation(*this, ast::WithColumns{{value.alias(name).tree()}});
}
DataFrame DataFrame::withColumnRenamed(const std::string& existing, const std::string& name) const {
  return apply_relation(*this, ast::Rename{{{existing, name}}});
}
DataFrame DataFrame::drop(const Names& names) const { return apply_relation(*this, ast::Drop{.names = names.names}); }
DataFrame DataFrame::drop(const Column& column) const {
  return apply_relation(*this, ast::Drop{.columns = {column.tree()}});
}
DataFrame DataFrame::toDF(const Names& names) const {
  return apply_relation(*this, ast::SubqueryAlias{"", names.names});
}
DataFrame DataFrame::alias(const std::string& name) const { return apply_relation(*this, ast::SubqueryAlias{name}); }
DataFrame DataFrame::dropDuplicates(const Names& names) const {
  return apply_relation(*this, ast::Deduplicate{names.names});
}
DataFrame DataFrame::sort(const Columns& keys) const { return apply_relation(*this, ast::Sort{to_ast_exprs(keys)}); }
DataFrame DataFrame::sortWithinPartitions(const Columns& keys) const {
  return apply_relation(*this, ast::Sort{to_ast_exprs(keys), false});
}
DataFrame DataFrame::repartition(std::int64_t numPartitions, const Columns& keys) const {
  return apply_relation(*this, ast::make_repartition(numPartitions, to_ast_exprs(keys)));
}
DataFrame DataFrame::repartitionById(std::int64_t numPartitions, const ColumnOrName& partitionId) const {
  const DataType type = select(partitionId.column).schema().fields.at(0).dataType;
  if (type != TypeId::Integer && type != TypeId::Null) {
    throw_error("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "The partition id must be of the type \"INT\", not \"{}\".",
                type.sql());
  }
  const Column id =
      call_function("pmod", {call_function("coalesce", {partitionId.column, 0}), static_cast<int>(numPartitions)});
  return apply_relation(
      *this, ast::Repartition{.kind = RepartitionKind::Assigned, .count = numPartitions, .keys = {id.tree()}});
}
DataFrame DataFrame::repartitionByRange(std::int64_t numPartitions, const Columns& keys) const {
  return apply_relation(*this, ast::Repartition{RepartitionKind::Range, numPartitions, to_ast_exprs(keys)});
}
DataFrame DataFrame::coalesce(std::int64_t numPartitions) const {
  return apply_relation(*this, ast::Repartition{RepartitionKind::Coalesce, numPartitions});
}
DataFrame DataFrame::limit(std::int64_t count) const {
  return apply_relation(*this, ast::Limit{.count = lit(count).tree()});
}
DataFrame DataFrame::offset(std::int64_t count) const {
  return apply_relation(*this, ast::Limit{.offset = lit(count).tree()});
}
GroupedData DataFrame::groupBy(const Columns& keys) const { return {*this, keys}; }
GroupedData DataFrame::rollup(const Columns& keys) const { return {*this, keys, GroupedData::Subtotals::Rollup}; }
GroupedData DataFrame::cube(const Columns& keys) const { return {*this, keys, GroupedData::Subtotals::Cube}; }
DataFrameNaFunctions DataFrame::na() const { return DataFrameNaFunctions(*this); }

DataFrame DataFrame::unpivot(const Columns& ids, const Columns& values, const std::string& variableColumnName,
                             const std::string& valueColumnName) const {
  ast::Unpivot node{to_ast_exprs(ids), {}, variableColumnName, {valueColumnName}};
  for (const Column& value : values.columns) node.groups.emplace_back("", ast::Exprs{value.tree()});
  return apply_relation(*this, std::move(node));
}

DataFrame DataFrame::agg(const Columns& aggregates) const { return groupBy().agg(aggregates); }

DataFrame DataFrame::join(const DataFrame& right, const Names& on, std::string_view how) const {
  return apply_binary(*this, right, set_join_type({.using_columns = on.names}, how));
}
DataFrame DataFrame::join(const DataFrame& right, const Column& condition, std::string_view how) const {
  return apply_binary(*this, right, set_join_type({.condition = condition.tree()}, how));
}
DataFrame DataFrame::crossJoin(const DataFrame& right) const {
  return apply_binary(*this, right, ast::make_cross_join());
}

DataFrame DataFrame::joinAsOf(const DataFrame& right, const ColumnOrName& leftTime, const ColumnOrName& rightTime,
                              const AsOfOptions& options) const {
  if (options.on && !options.by.names.empty()) throw_error("AS_OF_JOIN", "An as-of join takes `by` or `on`, not both.");
  const auto to_ast = [](const std::optional<Column>& column) { return column ? column->tree() : nullptr; };
  const ast::AsOf as_of{leftTime.column.tree(), rightTime.column.tree(), parse_as_of_direction(options.direction),
                        options.allowExactMatches, to_ast(options.tolerance)};
  return apply_binary(*this, right,
                      ast::Join{.type = parse_join_type(options.how),
                                .condition = to_ast(options.on),
                                .using_columns = options.by.names,
                                .as_of = as_of});
}

DataFrame DataFrame::nearestByJoin(const DataFrame& right, const Column& rankingExpression, int numResults,
                                   std::string_view mode, std::string_view direction, std::string_view joinType) const {
  return apply_binary(*this, right,
                      ast::make_nearest_join(rankingExpression.tree(), numResults, mode, direction, joinType));
}

DataFrame DataFrame::zip(const DataFrame& other) const { return apply_binary(*this, other, ast::Zip{}); }

DataFrame DataFrame::zipWithIndex(const std::string& indexColName) const {
  const ast::ExprPtr index = ast::make_alias(ast::make_call("(distributed_sequence_id)", {}), indexColName);
  return apply_relation(*this, ast::Select{{ast::make_expr(ast::Star{}), index}});
}

DataFrame DataFrame::hint(const std::string& name, const Names& parameters) const {
  return equals_ignoring_case(name, "expect") ? apply_relation(*this, ast::Expect{parameters.names}) : *this;
}

DataFrame DataFrame::union_(const DataFrame& other) const { return apply_binary(*this, other, ast::SetOperation{}); }
DataFrame DataFrame::unionByName(const DataFrame& other, bool allowMissingColumns) const {
  return apply_binary(*this, other, ast::SetOperation{.by_name = true, .allow_missing_columns = allowMissingColumns});
}
DataFrame DataFrame::intersect(const DataFrame& other) const {
  return apply_binary(*this, other, ast::SetOperation{SetKind::Intersect, false});
}
DataFrame DataFrame::intersectAll(const DataFrame& other) const {
  return apply_binary(*this, other, ast::SetOperation{SetKind::Intersect});
}
DataFrame DataFrame::except(const DataFrame& other) const {
  return apply_binary(*this, other, ast::SetOperation{SetKind::Except, false});
}
DataFrame DataFrame::exceptAll(const DataFrame& other) const {
  return apply_binary(*this, other, ast::SetOperation{SetKind::Except});
}

DataFrame DataFrame::flatMapRows(const StructType& input, const StructType& output,
                                 std::function<void(const Row&, std::vector<Row>&)> function) const {
  return apply_relation(*this,
                        ast::MapBatches{input, output, [output, function = std::move(function)](const Batch& batch) {
                                          std::vector<Row> results;
                                          for (std::size_t row = 0; row < batch.row_count; ++row)
                                            function(get_row(batch, row), results);
                                          return rows_to_batch(results, output);
                                        }});
}

DataFrame DataFrame::cache() const {
  state_->session->caches.cache_relation(*state_->analyzed, get_session_settings(*this));
  return *this;
}

DataFrame DataFrame::unpersist() const {
  if (const CacheEntryPtr entry = find_cache_entry(*state_->analyzed)) drop_cache_entry(*entry);
  return *this;
}

void DataFrame::createTempView(const std::string& name) const {
  create_dataframe_view(*this, name, CreateMode::ErrorIfExists);
}
void DataFrame::createOrReplaceTempView(const std::string& name) const {
  create_dataframe_view(*this, name, CreateMode::Replace);
}

std::int64_t DataFrame::count() const { return groupBy().count().collect()[0].getAs<std::int64_t>(0); }

std::vector<Row> DataFrame::collect() const {
  const Settings settings = get_session_settings(*this);
  const std::vector<Batch> batches = collect_result(get_dataframe_query(*this), settings);
  std::vector<std::size_t> batch_offsets{0};
  for (const Batch& batch : batches) batch_offsets.push_back(batch_offsets.back() + batch.row_count);
  std::vector<Row> rows(batch_offsets.back());
  parallel_for(rows.size() > settings.batch_rows ? settings.thread_count : 1, batches.size(), [&](std::size_t i) {
    for (std::size_t row = 0; row < batches[i].row_count; ++row)
      rows[batch_offsets[i] + row] = get_row(batches[i], row);
  });
  return rows;
}

void DataFrame::toArrow(ArrowArrayStream* out) const {
  const Settings settings = get_session_settings(*this);
  export_arrow_stream(
      schema(), settings,
      [query = get_dataframe_query(*this), settings](OrderedWriter& writer) { write_result(query, writer, settings); },
      out);
}

DataFrameWriter DataFrame::write() const { return DataFrameWriter(*this); }

std::vector<Row> DataFrame::tail(std::int64_t count) const {
  const std::vector<Batch> batches = collect_result(get_dataframe_query(*this), get_session_settings(*this));
  std::vector<Row> rows;
  for (const Batch& batch : batches | std::views::reverse) {
    for (std::size_t row = batch.row_count; row-- > 0 && std::ssize(rows) < count;) rows.push_back(get_row(batch, row));
  }
  std::ranges::reverse(rows);
  return rows;
}

std::vector<std::string> DataFrame::inputFiles() const {
  std::vector<std::string> files = list_input_files(state_->analyzed->plan);
  for (std::string& file : files) file = get_encoded_uri(file);
  return files;
}

std::string DataFrame::showString(int numRows, int truncate, bool vertical) const {
  return format_dataframe(*this, make_show_options(numRows, truncate, get_text_form(vertical)));
}
std::string DataFrame::htmlString(int numRows, int truncate) const {
  return format_dataframe(*this, make_show_options(numRows, truncate, ShowOptions::Layout::Html));
}

std::string DataFrame::explainString() const {
  return execute_command(ast::Explain{get_relation(*this)}, *state_->session);
}
JoinReport DataFrame::joinReport() const {
  return make_join_report(state_->analyzed->plan, get_session_settings(*this));
}
void DataFrame::show(int numRows, int truncate, bool vertical) const {
  ShowOptions options = make_show_options(numRows, truncate, get_text_form(vertical));
  options.escapes_controls = isatty(STDOUT_FILENO) != 0;
  fmt::println("{}", format_dataframe(*this, options));
}
void DataFrame::printSchema() const { fmt::println("{}", escape_lines_for(stdout, schema().treeString())); }
void DataFrame::explain() const { fmt::println("{}", escape_lines_for(stdout, explainString())); }

}  // namespace tenon
