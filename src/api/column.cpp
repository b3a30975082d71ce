#include "api/dataframe_state.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "sql/sql.hpp"
#include "tenon/functions.hpp"
#include "tenon/window.hpp"
#include "vector/values.hpp"

namespace tenon {
namespace {

Column make_call(std::string name, std::initializer_list<Operand> operands) {
  ast::Exprs args;
  for (const Operand& operand : operands) args.push_back(operand.column.tree());
  return Column(ast::make_call(std::move(name), std::move(args)));
}

Column extend_case_when(const ast::ExprPtr& case_when, std::initializer_list<Operand> operands) {
  const auto* head = case_when->as<ast::Call>();
  if (!head || head->name != "when" || case_when->args.size() % 2 != 0)
    throw_error("INVALID_CASE_WHEN", "when() and otherwise() can only follow when().");
  ast::Exprs args = case_when->args;
  for (const Operand& operand : operands) args.push_back(operand.column.tree());
  return Column(ast::make_call("when", std::move(args)));
}

Column call_with_field_path(std::string function, ast::Exprs args, std::string_view path) {
  const ast::ExprPtr parsed = sql::parse_column_name(path);
  const auto* name = parsed->as<ast::Name>();
  for (const std::string& field_name : name ? name->parts : ast::Names{std::string(path)})
    args.push_back(ast::make_string_literal(field_name));
  return Column(ast::make_call(std::move(function), std::move(args)));
}

}  // namespace

ast::FrameBound make_frame_bound(std::int64_t row_offset) {
  using Kind = ast::FrameBound::Kind;
  if (row_offset == Window::unboundedPreceding) return {Kind::UnboundedPreceding};
  if (row_offset == Window::unboundedFollowing) return {Kind::UnboundedFollowing};
  if (row_offset == Window::currentRow) return {Kind::CurrentRow};
  const std::int64_t magnitude = std::abs(row_offset);
  return {row_offset < 0 ? Kind::Preceding : Kind::Following,
          (std::in_range<int>(magnitude) ? lit(static_cast<int>(magnitude)) : lit(magnitude)).tree()};
}

Column Column::withField(std::string_view name, const Column& value) const {
  return call_with_field_path("(with_field)", {expr_, value.tree()}, name);
}

Column Column::dropFields(const std::vector<std::string>& names) const {
  Column result = *this;
  for (const std::string& name : names) result = call_with_field_path("(drop_field)", {result.tree()}, name);
  return result;
}

Column Column::alias(const std::string& name) const {
  return Column(ast::make_alias(expr_->as<ast::Alias>() ? expr_->args[0] : expr_, name));
}
Column Column::cast(const DataType& type) const { return Column(ast::make_expr(ast::Cast{type}, {expr_})); }
Column Column::try_cast(const DataType& type) const { return Column(ast::make_expr(ast::Cast{type, true}, {expr_})); }
Column Column::withSortOrder(bool ascending, bool nullsFirst) const {
  return Column(ast::make_expr(ast::Ordering{ascending, nullsFirst}, {expr_}));
}

Column Column::eqNullSafe(const Operand& other) const { return make_call("<=>", {*this, other}); }
Column Column::isNull() const { return make_call("isnull", {*this}); }
Column Column::isNotNull() const { return make_call("isnotnull", {*this}); }
Column Column::between(const Operand& lower, const Operand& upper) const { return *this >= lower && *this <= upper; }
Column Column::like(const Operand& pattern) const { return make_call("like", {*this, pattern}); }
Column Column::ilike(const Operand& pattern) const { return make_call("ilike", {*this, pattern}); }
Column Column::rlike(const Operand& pattern) const { return make_call("rlike", {*this, pattern}); }
Column Column::contains(const Operand& substring) const { return make_call("contains", {*this, substring}); }
Column Column::startsWith(const Operand& prefix) const { return make_call("startswith", {*this, prefix}); }
Column Column::endsWith(const Operand& suffix) const { return make_call("endswith", {*this, suffix}); }
Column Column::substr(const Operand& position, const Operand& length) const {
  return make_call("substr", {*this, position, length});
}
Column Column::getField(const std::string& name) const { return make_call(".", {*this, name}); }
Column Column::getItem(const Operand& key) const { return make_call("[]", {*this, key}); }
Column Column::operator[](const Operand& key) const { return getItem(key); }
Column Column::when(const Column& condition, const Operand& value) const {
  return extend_case_when(expr_, {condition, value});
}
Column Column::otherwise(const Operand& value) const { return extend_case_when(expr_, {value}); }

Column Column::isin(const std::vector<Operand>& values) const {
  ast::Exprs args{expr_};
  for (const Operand& value : values) args.push_back(value.column.tree());
  return Column(ast::make_call("in", std::move(args)));
}

Column Column::over(const WindowSpec& window) const {
  ast::Over over{.partition = to_ast_exprs(window.partition_), .order = to_ast_exprs(window.order_)};
  if (const auto& frame = window.frame_)
    over.frame = {frame->byRows, make_frame_bound(frame->start), make_frame_bound(frame->end)};
  return Column(ast::make_expr(std::move(over), {expr_}));
}

Column Column::operator!() const { return make_call("not", {*this}); }
Column Column::operator-() const { return make_call("negative", {*this}); }
Column operator==(const Operand& left, const Operand& right) { return make_call("=", {left, right}); }
Column operator!=(const Operand& left, const Operand& right) { return !make_call("=", {left, right}); }
Column operator<(const Operand& left, const Operand& right) { return make_call("<", {left, right}); }
Column operator<=(const Operand& left, const Operand& right) { return make_call("<=", {left, right}); }
Column operator>(const Operand& left, const Operand& right) { return make_call(">", {left, right}); }
Column operator>=(const Operand& left, const Operand& right) { return make_call(">=", {left, right}); }
Column operator&&(const Operand& left, const Operand& right) {
  return Column(ast::make_conjunction("and", left.column.tree(), right.column.tree()));
}
Column operator||(const Operand& left, const Operand& right) {
  return Column(ast::make_conjunction("or", left.column.tree(), right.column.tree()));
}
Column operator+(const Operand& left, const Operand& right) { return make_call("+", {left, right}); }
Column operator-(const Operand& left, const Operand& right) { return make_call("-", {left, right}); }
Column operator*(const Operand& left, const Operand& right) { return make_call("*", {left, right}); }
Column operator/(const Operand& left, const Operand& right) { return make_call("/", {left, right}); }
Column operator%(const Operand& left, const Operand& right) { return make_call("%", {left, right}); }

WindowSpec WindowSpec::partitionBy(const Columns& keys) const {
  WindowSpec result = *this;
  result.partition_ = keys;
  return result;
}

WindowSpec WindowSpec::orderBy(const Columns& keys) const {
  WindowSpec result = *this;
  result.order_ = keys;
  return result;
}

WindowSpec WindowSpec::withFrame(Frame frame) const {
  WindowSpec result = *this;
  result.frame_ = frame;
  return result;
}

inline namespace functions {

Column col(std::string_view name) { return Column(sql::parse_column_name(name)); }
Column lit(const Value& value) { return Column(ast::make_literal(make_constant_vector(value))); }
Column expr(std::string_view text) { return Column(sql::parse_expression(text)); }
Column call_function(std::string_view name, const Columns& args) {
  return Column(ast::make_call(to_ascii_lower(name), to_ast_exprs(args)));
}
Column when(const Column& condition, const Operand& value) { return make_call("when", {condition, value}); }
Column countDistinct(const Columns& args) {
  return Column(ast::make_expr(ast::Call{"count", true}, to_ast_exprs(args)));
}

}  // namespace functions
}  // namespace tenon
