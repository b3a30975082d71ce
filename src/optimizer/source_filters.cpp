#include "optimizer/source_filters.hpp"

#include <algorithm>
#include <array>

#include "casts/cast.hpp"
#include "optimizer/comparisons.hpp"
#include "types/string_types.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// A call with a column and a constant as its arguments.
struct BinaryFilter {
  std::string_view function;
  std::string_view name;
  /// For the arguments in reverse order. Empty if there is no such filter.
  std::string_view mirrored_name{};
};

constexpr std::array<BinaryFilter, 9> kBinaryFilters{{{"=", "EqualTo", "EqualTo"},
                                                      {"<=>", "EqualNullSafe", "EqualNullSafe"},
                                                      {"<", "LessThan", "GreaterThan"},
                                                      {"<=", "LessThanOrEqual", "GreaterThanOrEqual"},
                                                      {">", "GreaterThan", "LessThan"},
                                                      {">=", "GreaterThanOrEqual", "LessThanOrEqual"},
                                                      {"startswith", "StringStartsWith"},
                                                      {"endswith", "StringEndsWith"},
                                                      {"contains", "StringContains"}}};

/// Returns the operand of a cast that keeps distinct numbers distinct.
ExprPtr strip_lossless_cast(const ExprPtr& expr) {
  const bool widens_float =
      expr->is_call("cast") && expr->type == TypeId::Double && expr->args[0]->type == TypeId::Float;
  return widens_float ? expr->args[0] : strip_widening_cast(expr);
}

class ConditionTranslator {
 public:
  ConditionTranslator(const plan::Scan& scan, const Settings& settings) : scan_(scan), settings_(settings) {}

  TranslatedCondition translate(const ExprPtr& condition) const {
    if (std::optional<SourceFilter> filter = find_equivalent_filter(condition)) return {{*std::move(filter)}, true};
    if (condition->is_call("like")) return translate_like(condition->args);
    TranslatedCondition result;
    for (const ColumnFilter& filter : make_column_filters(scan_, {condition})) {
      if (filter.op != ColumnFilter::Operator::In || filter.accepts_null || is_interval(filter.value.type)) continue;
      const SelectionVector group_ids(filter.value.size, 0);
      result.filters.push_back({"In",
                                {scan_.table->schema().fields[filter.column_index].name},
                                group_into_arrays(filter.value, group_ids, 1)});
    }
    return result;
  }

 private:
  /// Returns nullopt unless `expr` is a column of the scan, or a field in one.
  std::optional<std::vector<std::string>> find_column_path(const ExprPtr& expr) const {
    if (expr->kernel && expr->name.starts_with("field_")) {
      auto path = find_column_path(expr->args[0]);
      if (path) path->push_back(expr->args[0]->type.fields()[std::stoul(expr->kernel->bind_key)].name);
      return path;
    }
    for (std::size_t i = 0; expr->is_column() && i < scan_.columns.size(); ++i) {
      if (scan_.columns[i]->id == expr->id) return std::vector{scan_.table->schema().fields[i].name};
    }
    return std::nullopt;
  }

  std::optional<SourceFilter> make_comparison(std::string_view name, const ExprPtr& operand,
                                              const ExprPtr& constant) const {
    const ExprPtr column = strip_lossless_cast(operand);
    const auto path = find_column_path(column);
    if (name.empty() || !path || !constant->is_literal() || is_interval(column->type) || has_collation(constant->type))
      return std::nullopt;
    if (column == operand) return SourceFilter{std::string(name), *path, constant->value};
    const Vector narrowed = cast_vector(constant->value, column->type, settings_, /*is_try=*/true);
    if (compare_values(cast_vector(narrowed, constant->type, settings_), 0, constant->value, 0) != 0)
      return std::nullopt;
    return SourceFilter{std::string(name), *path, narrowed};
  }

  std::optional<SourceFilter> find_equivalent_filter(const ExprPtr& condition) const {
    const Exprs& args = condition->args;
    if (const auto path = find_column_path(condition))
      return SourceFilter{"EqualTo", *path, make_boolean_literal(true)->value};
    if (condition->is_call("not")) {
      std::optional<SourceFilter> filter = find_equivalent_filter(args[0]);
      if (filter) filter->is_negated = !filter->is_negated;
      return filter;
    }
    if (condition->is_call("isnull") || condition->is_call("isnotnull")) {
      const auto path = find_column_path(args[0]);
      if (!path) return std::nullopt;
      return SourceFilter{condition->is_call("isnull") ? "IsNull" : "IsNotNull", *path};
    }
    const auto* binary = std::ranges::find(kBinaryFilters, condition->name, &BinaryFilter::function);
    if (binary == kBinaryFilters.end() || args.size() != 2) return std::nullopt;
    return args[0]->is_literal() ? make_comparison(binary->mirrored_name, args[1], args[0])
                                 : make_comparison(binary->name, args[0], args[1]);
  }

  /// For the patterns 'a%', '%a', '%a%' and 'a%b'.
  TranslatedCondition translate_like(const Exprs& args) const {
    if (args.size() != 2 || !args[1]->is_literal() || args[1]->value.is_null(0)) return {};
    const std::string_view pattern = args[1]->value.get_string(0);
    const std::size_t first = pattern.find('%');
    const std::size_t last = pattern.rfind('%');
    if (first == std::string_view::npos || pattern.find_first_of("_\\") != std::string_view::npos) return {};
    TranslatedCondition result;
    const auto add_filter = [&](std::string_view name, std::string_view text) {
      if (text.empty() || text.contains('%') || has_collation(args[0]->type)) return;
      if (auto filter = make_comparison(name, args[0], make_string_literal(text)))
        result.filters.push_back(*std::move(filter));
    };
    if (first == last) {
      add_filter("StringStartsWith", pattern.substr(0, first));
      add_filter("StringEndsWith", pattern.substr(last + 1));
    } else if (first == 0 && last + 1 == pattern.size()) {
      add_filter("StringContains", pattern.substr(1, last - 1));
    }
    result.is_equivalent = result.filters.size() == 1;
    return result;
  }

  const plan::Scan& scan_;
  const Settings& settings_;
};

}  // namespace

TranslatedCondition translate_condition(const plan::Scan& scan, const ExprPtr& condition, const Settings& settings) {
  return ConditionTranslator(scan, settings).translate(condition);
}

}  // namespace tenon
