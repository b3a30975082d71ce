#include "analyzer/source_text.hpp"

#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "plan/cache_slot.hpp"

namespace tenon {
namespace {

ExprPtr create_text_column(const ExprPtr& column) { return make_column(column->name, StringType); }

bool is_null_literal(const ExprPtr& value) {
  const ExprPtr operand = strip_implicit_casts(value);
  return operand->is_literal() && operand->value.is_null(0);
}

/// CSV output formats other types, such as TIMESTAMP, differently from a cast.
bool is_printed_by_cast(const DataType& type) {
  return is_numeric(type) || type == TypeId::String || type == TypeId::Boolean || type == TypeId::Date ||
         type == TypeId::TimestampNtz;
}

}  // namespace

ExprPtr strip_implicit_casts(ExprPtr value) {
  while (value->is_call("cast") && value->kernel->bind_info &&
         value->kernel->bind_info->kind == BindInfo::Kind::ImplicitCast)
    value = value->args[0];
  return value;
}

std::optional<SourceText> SourceTextTracer::trace(const ExprPtr& value) const {
  const ExprPtr operand = strip_implicit_casts(value);
  std::optional<SourceText> source;
  if (const auto found = operand->is_column() ? sources_.find(operand->id) : sources_.end(); found != sources_.end()) {
    source = found->second;
  } else if (operand->is_call("coalesce")) {
    source = trace_coalesce(operand->args);
  }
  // Coercion changes how a value is printed, and may round it.
  if (source && !source->text && operand != value && is_printed_by_cast(operand->type))
    source->text = make_implicit_cast(operand, StringType, settings_);
  return source;
}

std::optional<SourceText> SourceTextTracer::trace_coalesce(Exprs values) const {
  for (ExprPtr& value : values) {
    // A full join merges keys of different types as strings.
    if (value->is_call("cast") && value->type == TypeId::String) value = value->args[0];
    if (strip_implicit_casts(value)->kernel || !is_printed_by_cast(value->type)) return std::nullopt;
  }
  std::optional<SourceText> source = merge_sources(values);
  if (source && std::ranges::any_of(values, [&](const ExprPtr& value) { return has_source_text(value); })) {
    for (ExprPtr& value : values) value = get_text(value);
    source->text = bind_call("coalesce", std::move(values), settings_);
  }
  return source;
}

bool SourceTextTracer::has_source_text(const ExprPtr& value) const {
  const std::optional<SourceText> source = trace(value);
  return source && source->text;
}

ExprPtr SourceTextTracer::get_text(const ExprPtr& value) const {
  const std::optional<SourceText> source = trace(value);
  return source && source->text ? source->text : make_implicit_cast(strip_implicit_casts(value), StringType, settings_);
}

std::optional<SourceText> SourceTextTracer::merge_sources(const Exprs& values) const {
  std::optional<SourceText> merged;
  for (const ExprPtr& value : values) {
    if (is_null_literal(value)) continue;
    const std::optional<SourceText> source = trace(value);
    if (!source) continue;
    if (!merged) merged = SourceText{.format = source->format};
    SourceFormat& format = merged->format;
    format.has_ambiguous_values |= source->format.has_ambiguous_values;
    format.is_explicit |= source->format.is_explicit;
    format.has_words |= source->format.has_words;
    format.varies_by_file |= source->format.varies_by_file;
    if (format.locale_formats == 0) {
      format.locale_formats = source->format.locale_formats;
      format.is_ambiguous = source->format.is_ambiguous;
    } else if (source->format.locale_formats != 0 && !source->format.is_ambiguous) {
      format.varies_by_file |= source->format.locale_formats != format.locale_formats;
    }
  }
  return merged;
}

void SourceTextTracer::record_scan(const plan::Scan& scan) {
  if (!analysis_context_.uses_lossless_defaults(*scan.table)) return;
  const std::vector<StructField>& fields = scan.table->schema().fields;
  absl::flat_hash_map<std::string, SourceText> sources_by_name;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::optional<SourceTextField> field = parse_source_text_field(fields[i].name);
    if (!field) continue;
    Expr text = *scan.columns[i];
    text.name = field->column_name;
    sources_by_name[field->column_name] = {std::make_shared<const Expr>(std::move(text)), field->format};
  }
  for (std::size_t i = 0; i < fields.size(); ++i) sources_[scan.columns[i]->id] = sources_by_name[fields[i].name];
}

void SourceTextTracer::add_merged_columns(Exprs& columns, std::vector<Exprs>& sources) {
  for (std::size_t i = 0, column_count = columns.size(); i < column_count; ++i) {
    Exprs values;
    for (const Exprs& source : sources) values.push_back(source[i]);
    std::optional<SourceText> merged = merge_sources(values);
    if (!merged) continue;
    if (is_printed_by_cast(columns[i]->type) &&
        std::ranges::any_of(values, [&](const ExprPtr& value) { return has_source_text(value); })) {
      merged->text = columns.emplace_back(create_text_column(columns[i]));
      for (Exprs& source : sources) source.push_back(get_text(source[i]));
    }
    sources_[columns[i]->id] = *merged;
  }
}

PlanPtr SourceTextTracer::add_text_columns(const PlanPtr& plan) {
  if (const auto* scan = plan->as<plan::Scan>()) record_scan(*scan);
  if (sources_.empty()) return plan;
  if (const auto* project = plan->as<plan::Project>()) {
    plan::Project result;
    for (const plan::Assignment& assignment : project->assignments) {
      result.assignments.push_back(assignment);
      std::optional<SourceText> source = trace(assignment.value);
      if (!source) continue;
      if (source->text) {
        result.assignments.push_back({create_text_column(assignment.column), source->text});
        source->text = result.assignments.back().column;
      }
      sources_[assignment.column->id] = *source;
    }
    return result.assignments.size() == project->assignments.size() ? plan : make_plan(std::move(result), plan->inputs);
  }
  if (const auto* aggregate = plan->as<plan::Aggregate>()) {
    plan::Aggregate result = *aggregate;
    for (const ExprPtr& key : aggregate->keys) {
      if (!has_source_text(key)) continue;
      result.aggregations.push_back({create_text_column(key), bind_aggregate("min", {get_text(key)}, settings_)});
      sources_[key->id].text = result.aggregations.back().column;
    }
    return result.aggregations.size() == aggregate->aggregations.size() ? plan
                                                                        : make_plan(std::move(result), plan->inputs);
  }
  if (const auto* union_node = plan->as<plan::Union>()) {
    plan::Union result = *union_node;
    add_merged_columns(result.columns, result.sources);
    return result.columns.size() == union_node->columns.size() ? plan : make_plan(std::move(result), plan->inputs);
  }
  if (const auto* expand = plan->as<plan::Expand>()) {
    plan::Expand result = *expand;
    add_merged_columns(result.columns, result.projections);
    return result.columns.size() == expand->columns.size() ? plan : make_plan(std::move(result), plan->inputs);
  }
  return plan;
}

PlanPtr SourceTextTracer::transform(const PlanPtr& plan, absl::FunctionRef<PlanPtr(const PlanPtr&)> rule) {
  check_stack_depth();
  if (!plan->cache_slot->get_active_entries().empty() && !is_repeatable(plan)) return plan;
  return rule(add_text_columns(map_inputs(plan, [&](const PlanPtr& input) { return transform(input, rule); })));
}

AnalyzedRelationPtr restore_source_text(const AnalyzedRelationPtr& relation,
                                        absl::FunctionRef<bool(const std::string&)> is_selected,
                                        const AnalysisContext& analysis_context, const Settings& settings) {
  SourceTextTracer tracer(analysis_context, settings);
  AnalyzedRelation result{tracer.transform(relation->plan, [](const PlanPtr& plan) { return plan; }),
                          relation->visible};
  for (NamePtr& named : result.visible) {
    const std::optional<SourceText> source = tracer.trace(named->column);
    if (source && source->text && !source->format.is_explicit && is_selected(named->name))
      named = replace_column(named, source->text);
  }
  return result.visible == relation->visible ? relation : make_analyzed(std::move(result));
}

}  // namespace tenon
