#include <fmt/format.h>

#include "analyzer/joins.hpp"
#include "analyzer/source_text.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "functions/source_text_keys.hpp"

// Each file gives a column its own type: `31/12/2024` is a DATE in one, and a STRING in another that has a `Total` row.
// Spark's coercion would then miss keys with the same text, match 007 with 7, or fail. The comparison of two keys is
// therefore chosen from both sides together.
namespace tenon {
namespace {

struct Key {
  bool is_string() const { return value->type == TypeId::String; }
  /// A STRING with no locale format, whose values may be anything.
  bool is_free_text() const { return is_string() && format.locale_formats == 0 && !format.is_ambiguous; }
  bool has_number_format() const {
    return (format.locale_formats & (to_mask(LocaleFormat::DecimalComma) | to_mask(LocaleFormat::DecimalPoint))) != 0;
  }
  bool has_numbers() const { return is_numeric(value->type) || has_number_format() || format.starts_with_integers; }

  /// Before coercion.
  ExprPtr value;
  ExprPtr text;
  SourceFormat format;
  bool has_source_text;
};

bool is_key_type(const DataType& type) {
  return is_numeric(type) || is_datetime(type) || type == TypeId::String || type == TypeId::Boolean;
}

/// Returns true if one side is a DOUBLE in CSV and the other has digits that a cast to DOUBLE could drop.
bool needs_exact_comparison(const Key& left, const Key& right) {
  return is_numeric(left.value->type) && is_numeric(right.value->type) &&
         is_floating(left.value->type) != is_floating(right.value->type) &&
         (left.has_source_text || right.has_source_text);
}

/// Returns the locale format to parse `key` in when it is compared with `other`.
std::optional<LocaleFormat> choose_locale_format(const Key& key, const Key& other) {
  const std::optional<LocaleFormat> other_format = other.format.get_locale_format();
  const bool uses_other_format = key.is_free_text() || (key.format.is_ambiguous && other_format &&
                                                        (key.format.locale_formats & to_mask(*other_format)) != 0);
  return uses_other_format ? other_format : key.format.get_locale_format();
}

NumberNormalization choose_number_normalization(const Key& left, const Key& right) {
  if (!left.has_numbers() && !right.has_numbers()) return NumberNormalization::None;
  if (left.has_number_format() || right.has_number_format()) return NumberNormalization::Full;
  if (!left.is_free_text() && !right.is_free_text()) return NumberNormalization::Full;
  // A number that has no source text matches its value however the other side writes it.
  const Key& typed = left.is_free_text() ? right : left;
  const bool is_value = !typed.is_string() && !typed.has_source_text && !is_integral(typed.value->type);
  return is_value ? NumberNormalization::Full : NumberNormalization::ZeroFraction;
}

class KeyAligner {
 public:
  KeyAligner(const AnalysisContext& analysis_context, const Settings& settings)
      : analysis_context_(analysis_context), settings_(settings), tracer_(analysis_context, settings) {}

  bool has_changed_keys() const { return rewritten_count_ > 0; }

  PlanPtr align_keys(const PlanPtr& plan) {
    return tracer_.transform(plan, [&](const PlanPtr& node) { return rewrite_node(node); });
  }

 private:
  PlanPtr rewrite_node(const PlanPtr& plan) {
    if (!plan->as<plan::Join>() && !plan->as<plan::Filter>()) return plan;
    const std::size_t previous_count = rewritten_count_;
    const PlanPtr rewritten = map_exprs(plan, [&](const ExprPtr& condition) {
      return rewrite(condition, [&](const ExprPtr& subexpression) { return rewrite_equality(subexpression); });
    });
    return rewritten_count_ == previous_count ? plan : rewritten;
  }

  Key get_key(const ExprPtr& value) const {
    const SourceText source = tracer_.trace(value).value_or(SourceText{});
    if (source.format.varies_by_file && !source.format.has_words)
      return {value, make_implicit_cast(value, StringType, settings_), {}, false};
    return {value, tracer_.get_text(value), source.format, source.text != nullptr};
  }

  /// Returns null to keep `call`.
  ExprPtr rewrite_equality(const ExprPtr& call) {
    if (!call->is_call("=") && !call->is_call("<=>")) return nullptr;
    const Exprs values{strip_implicit_casts(call->args[0]), strip_implicit_casts(call->args[1])};
    const auto is_key = [](const ExprPtr& value) { return is_key_type(value->type) && !is_constant(value); };
    const auto is_traced = [&](const ExprPtr& value) { return tracer_.trace(value).has_value(); };
    if (std::ranges::none_of(values, is_traced) || !std::ranges::all_of(values, is_key)) return nullptr;
    // A computed string keeps Spark's coercion.
    if (std::ranges::any_of(values,
                            [&](const ExprPtr& value) { return value->type == TypeId::String && !is_traced(value); }) &&
        values[0]->type != values[1]->type)
      return nullptr;
    const Exprs operands = choose_operands(get_key(values[0]), get_key(values[1]));
    if (operands.empty() || std::ranges::equal(operands, call->args, is_same_expr)) return nullptr;
    ++rewritten_count_;
    return bind_call(call->name, operands, settings_);
  }

  /// Returns no operands if the values are compared as they are.
  Exprs choose_operands(const Key& left, const Key& right) const {
    const std::optional<LocaleFormat> left_format = choose_locale_format(left, right);
    const std::optional<LocaleFormat> right_format = choose_locale_format(right, left);
    const bool left_is_unresolved = left.format.is_ambiguous && !left_format;
    const bool right_is_unresolved = right.format.is_ambiguous && !right_format;
    const bool may_conflict = left.format.has_ambiguous_values && right.format.has_ambiguous_values;
    if (left_is_unresolved || right_is_unresolved) {
      const Key& other = left_is_unresolved ? right : left;
      if (!other.format.is_ambiguous && !other.is_string() && !may_conflict)
        throw_ambiguous_key(left_is_unresolved ? left : right);
      return {left.text, right.text};
    }
    if (may_conflict &&
        left_format.value_or(LocaleFormat::DecimalPoint) != right_format.value_or(LocaleFormat::DecimalPoint)) {
      analysis_context_.warn(fmt::format(
          "The keys {} and {} have different number or date formats, and values that are valid in both. They are "
          "compared as text. To compare their values, convert one file to Parquet first.",
          quote_identifier(left.text->name), quote_identifier(right.text->name)));
      return {left.text, right.text};
    }
    const bool are_typed = !left.is_string() && !right.is_string();
    if (are_typed && !left.format.is_ambiguous && !right.format.is_ambiguous && !needs_exact_comparison(left, right))
      return {};
    const NumberNormalization normalization = choose_number_normalization(left, right);
    return {normalize(left, left_format, normalization, right), normalize(right, right_format, normalization, left)};
  }

  ExprPtr normalize(const Key& key, std::optional<LocaleFormat> locale_format, NumberNormalization normalization,
                    const Key& other) const {
    ExprPtr text = normalize_key(key.text, locale_format, normalization, settings_);
    const DataType& other_type = other.value->type;
    if (!key.is_string() || other.is_string() || is_numeric(other_type)) return text;
    // A timestamp, a date or a boolean has many plain forms, so the text takes the one that the other side has.
    const bool is_date = other_type == TypeId::Date;
    ExprPtr canonical = make_explicit_cast(
        make_explicit_cast(text, is_date ? TimestampNTZType : other_type, settings_, true), StringType, settings_);
    // A cast to DATE would drop any time of day, and only midnight equals a date.
    if (is_date)
      canonical =
          bind_call("replace", {canonical, make_string_literal(" 00:00:00"), make_string_literal("")}, settings_);
    return bind_call("coalesce", {canonical, text}, settings_);
  }

  [[noreturn]] static void throw_ambiguous_key(const Key& key) {
    throw_error("FAILED_READ_FILE.NO_HINT", "The key {} has values that can be read in two ways. Pass {}.",
                quote_identifier(key.text->name),
                key.has_number_format() ? "--decimal comma, --decimal point or --decimal keep"
                                        : "--dates dmy, --dates mdy, --dates ymd or --dates keep");
  }

  const AnalysisContext& analysis_context_;
  const Settings& settings_;
  SourceTextTracer tracer_;
  std::size_t rewritten_count_ = 0;
};

/// With `column`, only a scan that defines it counts.
bool has_lossless_scan(const Plan& plan, const ExprPtr& column, const AnalysisContext& analysis_context) {
  check_stack_depth();
  if (const auto* scan = plan.as<plan::Scan>())
    return (!column || std::ranges::contains(scan->columns, column->id, &Expr::id)) &&
           analysis_context.uses_lossless_defaults(*scan->table);
  return std::ranges::any_of(plan.inputs,
                             [&](const PlanPtr& input) { return has_lossless_scan(*input, column, analysis_context); });
}

}  // namespace

AnalyzedRelationPtr align_text_keys(const AnalyzedRelationPtr& relation, const AnalysisContext& analysis_context,
                                    const Settings& settings) {
  if (!has_lossless_scan(*relation->plan, nullptr, analysis_context)) return relation;
  KeyAligner aligner(analysis_context, settings);
  AnalyzedRelation result = *relation;
  result.plan = aligner.align_keys(relation->plan);
  return aligner.has_changed_keys() ? make_analyzed(std::move(result)) : relation;
}

Exprs coerce_text_keys(Exprs keys, const std::vector<PlanPtr>& inputs, const QueryScope& context) {
  for (const std::size_t i : {0, 1}) {
    if (keys[i]->type != TypeId::String || !is_key_type(keys[1 - i]->type)) continue;
    if (std::ranges::any_of(
            inputs, [&](const PlanPtr& input) { return has_lossless_scan(*input, keys[i], context.analysis_context); }))
      keys[1 - i] = make_implicit_cast(keys[1 - i], StringType, context.settings);
  }
  return keys;
}

}  // namespace tenon
