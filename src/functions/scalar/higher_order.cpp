#include <algorithm>
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/evaluate.hpp"
#include "functions/evaluation_scope.hpp"
#include "functions/functions.hpp"
#include "functions/register_functions.hpp"
#include "functions/scalar/collections.hpp"
#include "functions/skipped_operands.hpp"
#include "vector/gather.hpp"

// A lambda's body is evaluated once for a batch of elements, with the columns of the enclosing rows repeated.
namespace tenon {
namespace {

const ExprPtr& get_lambda_body(const ExprPtr& lambda) { return lambda->args.back(); }

/// Element i of each of `values` belongs to row `parents[i]`.
Vector apply_lambda(const ExprPtr& lambda, const Bindings& bindings, RowIndices parents,
                    const std::vector<Vector>& values) {
  Bindings lambda_bindings = take_bindings(get_lambda_body(lambda), bindings, parents);
  for (std::size_t i = 0; i + 1 < lambda->args.size(); ++i)
    lambda_bindings.columns.emplace_back(lambda->args[i]->id, values[i]);
  return flatten(evaluate_in_new_scope(get_lambda_body(lambda), std::move(lambda_bindings)));
}

/// The compacted entries of an array or map vector, and the lambda's result for each entry.
struct LambdaApplication {
  LambdaApplication(const Exprs& args, const Bindings& bindings)
      : input(flatten(evaluate(args[0], bindings))), entries(get_collection_entries(input)) {
    for (const Vector& child : *input.children) elements.push_back(take(child, entries.child_indices));
    std::vector<Vector> parameters = elements;
    const TypedBuffer<std::int32_t> indices(entries.parent_rows.size());
    for (RowIndex i = 0; i < indices.size(); ++i)
      indices[i] = static_cast<std::int32_t>(i - entries.ranges[entries.parent_rows[i]].offset);
    parameters.push_back(Vector::make_flat(IntegerType, indices));
    results = apply_lambda(args[1], bindings, entries.parent_rows, parameters);
  }

  Vector make_collection(const DataType& type, const TypedBuffer<IndexRange>& spans,
                         std::vector<Vector> children) const {
    Vector result = Vector::make_nested(type, input.size, spans.buffer(), std::move(children));
    result.validity = input.validity;
    return result;
  }

  Vector input;
  CollectionEntries entries;
  std::vector<Vector> elements;
  Vector results;
};

/// Makes the argument at `index` the body of a lambda that ignores its parameters.
void wrap_in_lambda(CallSite& site, std::size_t index) {
  const Exprs preceding_args(site.args.begin(), site.args.begin() + static_cast<std::ptrdiff_t>(index));
  Exprs parameters;
  for (const StructField& field : get_lambda_parameters(site.name, preceding_args, site.settings))
    parameters.push_back(make_parameter(field.name, field.dataType, field.nullable));
  site.args[index] = make_lambda(std::move(parameters), site.args[index]);
}

const ExprPtr& require_lambda(CallSite& site, std::size_t index, std::size_t min_parameters) {
  if (!site.args[index]->is_call("lambda")) wrap_in_lambda(site, index);
  if (site.args[index]->args.size() - 1 < min_parameters) {
    throw_error("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", "The lambda of `{}` needs {} parameters.", site.name,
                min_parameters);
  }
  return get_lambda_body(site.args[index]);
}

void cast_body(CallSite& site, std::size_t index, const DataType& type) {
  Exprs parameters = site.args[index]->args;
  if (!can_up_cast(parameters.back()->type, type) ||
      (type == TypeId::String && parameters.back()->type != TypeId::Null && parameters.back()->type != type)) {
    site.throw_type_mismatch(index, type.sql());
  }
  const ExprPtr body = site.cast(parameters.back(), type);
  parameters.pop_back();
  site.args[index] = make_lambda(std::move(parameters), body);
}

ExprPtr make_lazy_call(CallSite& site, const DataType& type, decltype(Kernel::lazy) evaluate_lazy,
                       bool nullable = false) {
  nullable |= site.args[0]->nullable;
  return site.make_expr(type, {.lazy = std::move(evaluate_lazy), .propagates_nulls = false}, nullable);
}

/// transform and transform_values.
ExprPtr bind_transform(CallSite& site, TypeId kind) {
  std::vector<StructField> fields = site.require_type(0, kind).fields();
  const ExprPtr body = require_lambda(site, 1, fields.size());
  fields.back() = {fields.back().name, body->type, body->nullable};
  const DataType type = site.type(0).withFields(fields);
  return make_lazy_call(site, type, [type](const Exprs& args, const Bindings& bindings) {
    LambdaApplication application(args, bindings);
    application.elements.back() = application.results;
    return application.make_collection(type, application.entries.ranges, application.elements);
  });
}

ExprPtr bind_transform_keys(CallSite& site) {
  const ExprPtr map = site.args[0];
  return site.call("map_from_arrays", {site.call("map_values", {site.call("transform_values", site.args)}),
                                       site.call("map_values", {map})});
}

ExprPtr bind_filter(CallSite& site, TypeId kind) {
  const DataType type = site.require_type(0, kind);
  require_lambda(site, 1, type.fields().size());
  cast_body(site, 1, BooleanType);
  return make_lazy_call(site, type, [type](const Exprs& args, const Bindings& bindings) {
    LambdaApplication application(args, bindings);
    const SelectionVector selected_entries = select_true_rows(application.results);
    const TypedBuffer<IndexRange> spans(bindings.row_count, {});
    for (RowIndex i = 0; i < selected_entries.size(); ++i) {
      IndexRange& span = spans[application.entries.parent_rows[selected_entries[i]]];
      if (span.size++ == 0) span.offset = i;
    }
    for (Vector& element_vector : application.elements) element_vector = take(element_vector, selected_entries);
    return application.make_collection(type, spans, application.elements);
  });
}

/// Finds, for each array of a batch, whether a predicate returns `target_value` for some element.
class ElementSearch {
 public:
  ElementSearch(const Exprs& args, const Bindings& bindings, bool target_value)
      : predicate_(args[1]),
        bindings_(bindings),
        arrays_(flatten(evaluate(args[0], bindings))),
        target_value_(target_value),
        is_found_(bindings.row_count, 0),
        has_null_(bindings.row_count, 0) {}

  void test_all_elements() {
    const CollectionEntries entries = get_collection_entries(arrays_);
    test_elements(entries.parent_rows, entries.child_indices);
  }

  /// As Spark does, tests no element after the first that returns `target_value`.
  void test_until_found() {
    const SelectionVector non_null_rows =
        arrays_.validity ? mask_to_indices(arrays_.valid(), arrays_.size) : make_row_sequence(arrays_.size);
    std::vector<RowIndex> rows(non_null_rows.begin(), non_null_rows.end());
    for (RowIndex index = 0; !rows.empty(); ++index) {
      std::erase_if(rows, [&](RowIndex row) { return is_found_[row] || index >= arrays_.at<IndexRange>(row).size; });
      std::vector<RowIndex> positions;
      for (const RowIndex row : rows) positions.push_back(arrays_.at<IndexRange>(row).offset + index);
      test_elements(rows, positions);
    }
  }

  /// Returns `target_value` where it was found, otherwise NULL where the predicate returned NULL, and otherwise its
  /// negation.
  Vector get_result() const {
    const TypedBuffer<bool> values(arrays_.size);
    const TypedBuffer<std::uint8_t> validity(arrays_.size);
    for (std::size_t row = 0; row < arrays_.size; ++row) {
      values[row] = static_cast<bool>(is_found_[row]) == target_value_;
      validity[row] = !arrays_.is_null(row) && (is_found_[row] || !has_null_[row]);
    }
    Vector result = Vector::make_flat(BooleanType, values);
    result.validity = validity.buffer();
    return result;
  }

 private:
  void test_elements(RowIndices rows, RowIndices positions) {
    const Vector predicate_results = apply_lambda(predicate_, bindings_, rows, {take(arrays_.child(0), positions)});
    for (std::size_t i = 0; i < rows.size(); ++i) {
      has_null_[rows[i]] |= predicate_results.is_null(i);
      is_found_[rows[i]] |= !predicate_results.is_null(i) && predicate_results.at<bool>(i) == target_value_;
    }
  }

  const ExprPtr& predicate_;
  const Bindings& bindings_;
  Vector arrays_;
  bool target_value_;
  TypedBuffer<std::uint8_t> is_found_;
  TypedBuffer<std::uint8_t> has_null_;
};

/// Binds `exists` if `target_value` is true, and `forall` if it is false.
ExprPtr bind_quantifier(CallSite& site, bool target_value) {
  site.require_type(0, TypeId::Array);
  require_lambda(site, 1, 1);
  cast_body(site, 1, BooleanType);
  const auto evaluate_lazy = [target_value](const Exprs& args, const Bindings& bindings) {
    ElementSearch search(args, bindings, target_value);
    // After an error, evaluate_call records it in the scope and calls this again.
    const bool can_retry = can_evaluate_again(*args[0]) && can_evaluate_again(*args[1]);
    if (!can_retry || (bindings.scope && bindings.scope->has_error())) {
      search.test_until_found();
    } else {
      search.test_all_elements();
    }
    return search.get_result();
  };
  if (target_value && !site.settings.get_bool("spark.sql.legacy.followThreeValuedLogicInArrayExists")) {
    Exprs parameters = site.args[1]->args;
    const ExprPtr is_true = site.call("coalesce", {parameters.back(), make_boolean_literal(false)});
    parameters.pop_back();
    site.args[1] = make_lambda(std::move(parameters), is_true);
  }
  return make_lazy_call(site, BooleanType, evaluate_lazy, site.args[1]->args.back()->nullable);
}

/// Step k folds the kth element of every array that has one.
Vector evaluate_fold(const Exprs& args, const Bindings& bindings) {
  const Vector arrays = flatten(evaluate(args[0], bindings));
  const SelectionVector non_null_rows =
      arrays.validity ? mask_to_indices(arrays.valid(), arrays.size) : make_row_sequence(arrays.size);
  std::vector<RowIndex> rows(non_null_rows.begin(), non_null_rows.end());
  Vector state = evaluate_rows(args[1], bindings, rows);
  std::vector<Vector> final_states;
  std::vector<RowIndex> finished_rows;
  for (RowIndex step = 0; !rows.empty(); ++step) {
    std::vector<RowIndex> finished_indices, continuing_indices, next_rows, elements;
    for (RowIndex i = 0; i < rows.size(); ++i) {
      const auto span = arrays.at<IndexRange>(rows[i]);
      if (step < span.size) {
        continuing_indices.push_back(i);
        next_rows.push_back(rows[i]);
        elements.push_back(span.offset + step);
      } else {
        finished_indices.push_back(i);
        finished_rows.push_back(rows[i]);
      }
    }
    if (!finished_indices.empty()) final_states.push_back(take(state, finished_indices));
    rows = std::move(next_rows);
    state = apply_lambda(args[2], bindings, rows, {take(state, continuing_indices), take(arrays.child(0), elements)});
  }
  Vector results = concat(args[1]->type, final_states);
  if (args.size() > 3) results = apply_lambda(args[3], bindings, finished_rows, {results});
  const SelectionVector source_indices(arrays.size, kNoRow);
  for (RowIndex i = 0; i < finished_rows.size(); ++i) source_indices[finished_rows[i]] = i;
  return take_or_null(results, source_indices);
}

ExprPtr bind_fold(CallSite& site) {
  site.require_type(0, TypeId::Array);
  if (!has_same_structure(require_lambda(site, 2, 2)->type, site.type(1)))
    site.throw_type_mismatch(2, site.type(1).sql());
  const DataType type = make_nullable(site.args.size() > 3 ? require_lambda(site, 3, 1)->type : site.type(1));
  return make_lazy_call(site, type, evaluate_fold, true);
}

/// Returns the body of `lambda` with `values` substituted for its parameters.
ExprPtr inline_lambda(const ExprPtr& lambda, const Exprs& values) {
  return rewrite(get_lambda_body(lambda), [&](const ExprPtr& subexpression) -> ExprPtr {
    for (std::size_t i = 0; i + 1 < lambda->args.size(); ++i) {
      if (subexpression->id == lambda->args[i]->id) return values[i];
    }
    return nullptr;
  });
}

ExprPtr bind_zip_with(CallSite& site) {
  require_lambda(site, 2, 2);
  const auto combine = [&](const ExprPtr& pair) {
    return inline_lambda(site.args[2], {make_field_access(pair, 0), make_field_access(pair, 1)});
  };
  return make_array_transform(site.call("arrays_zip", {site.args[0], site.args[1]}), combine, site.settings);
}

ExprPtr bind_map_zip_with(CallSite& site) {
  require_lambda(site, 2, 3);
  const ExprPtr keys =
      site.call("array_union", {site.call("map_keys", {site.args[0]}), site.call("map_keys", {site.args[1]})});
  const auto combine = [&](const ExprPtr& key) {
    return inline_lambda(site.args[2], {key, site.call("element_at", {site.args[0], key}),
                                        site.call("element_at", {site.args[1], key})});
  };
  return site.call("map_from_arrays", {keys, make_array_transform(keys, combine, site.settings)});
}

Vector evaluate_sort(bool is_null_equal, const Exprs& args, const Bindings& bindings) {
  const Vector arrays = flatten(evaluate(args[0], bindings));
  const CollectionEntries entries = get_collection_entries(arrays);
  std::vector<RowIndex> order(entries.child_indices.begin(), entries.child_indices.end());
  for (RowIndex row = 0; row < arrays.size; ++row) {
    const IndexRange span = entries.ranges[row];
    std::stable_sort(order.begin() + span.offset, order.begin() + span.end(), [&](RowIndex left, RowIndex right) {
      const Vector sign =
          apply_lambda(args[1], bindings, {&row, 1}, {arrays.child(0).slice(left, 1), arrays.child(0).slice(right, 1)});
      if (sign.is_null(0) && is_null_equal) return false;
      if (sign.is_null(0)) throw_error("COMPARATOR_RETURNS_NULL", "The comparator of `array_sort` returned NULL.");
      return sign.at<std::int32_t>(0) < 0;
    });
  }
  Vector result =
      Vector::make_nested(arrays.type, arrays.size, entries.ranges.buffer(), {take(arrays.child(0), order)});
  result.validity = arrays.validity;
  return result;
}

std::vector<StructField> get_element_parameter(CallSite& site) { return site.require_type(0, TypeId::Array).fields(); }
std::vector<StructField> get_element_and_index_parameters(CallSite& site) {
  return {get_element_parameter(site)[0], {"index", IntegerType, false}};
}
std::vector<StructField> get_key_and_value_parameters(CallSite& site) {
  return site.require_type(0, TypeId::Map).fields();
}

/// For a function whose lambda comes after two other arguments.
void require_two_arguments(CallSite& site) {
  if (site.args.size() < 2)
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{}` takes two arguments before its lambda.", site.name);
}

}  // namespace

ExprPtr make_lambda(Exprs parameters, ExprPtr body) {
  const DataType type = body->type;
  parameters.push_back(std::move(body));
  return make_call("lambda", type, std::move(parameters), {.propagates_nulls = false, .fallible = false});
}

ExprPtr make_array_transform(const ExprPtr& array, absl::FunctionRef<ExprPtr(const ExprPtr&)> transform,
                             const Settings& settings) {
  const StructField& element = array->type.fields()[0];
  const ExprPtr parameter = make_parameter("element", element.dataType, element.nullable);
  return bind_call("transform", {array, make_lambda({parameter}, transform(parameter))}, settings);
}

void register_higher_order_functions(FunctionRegistry& registry) {
  registry.add("transform", 2, [](CallSite& site) { return bind_transform(site, TypeId::Array); })
      .set_lambda_type_resolver(get_element_and_index_parameters);
  registry.add("transform_values", 2, [](CallSite& site) { return bind_transform(site, TypeId::Map); })
      .set_lambda_type_resolver(get_key_and_value_parameters);
  registry.add("transform_keys", 2, bind_transform_keys).set_lambda_type_resolver(get_key_and_value_parameters);
  registry.add("filter", 2, [](CallSite& site) { return bind_filter(site, TypeId::Array); })
      .set_lambda_type_resolver(get_element_and_index_parameters);
  registry.add("map_filter", 2, [](CallSite& site) { return bind_filter(site, TypeId::Map); })
      .set_lambda_type_resolver(get_key_and_value_parameters);
  registry.add("exists", 2, [](CallSite& site) { return bind_quantifier(site, true); })
      .set_lambda_type_resolver(get_element_parameter);
  registry.add("forall", 2, [](CallSite& site) { return bind_quantifier(site, false); })
      .set_lambda_type_resolver(get_element_parameter);
  const auto get_fold_parameters = [](CallSite& site) {
    require_two_arguments(site);
    std::vector<StructField> parameters{{"state", make_nullable(site.type(1))}};
    if (site.args.size() == 2) parameters.push_back(get_element_parameter(site)[0]);
    return parameters;
  };
  registry.add("aggregate reduce", 4, bind_fold).set_lambda_type_resolver(get_fold_parameters);
  for (const std::string name : {"aggregate", "reduce"}) {
    registry.add(name, 3, bind_fold).set_label_formatter([name](const std::vector<std::string>& args) {
      return name + "(" + join_strings(args, ", ") + ", lambdafunction(namedlambdavariable(), namedlambdavariable()))";
    });
  }
  registry.add("zip_with", 3, bind_zip_with).set_lambda_type_resolver([](CallSite& site) -> std::vector<StructField> {
    require_two_arguments(site);
    return {{"left", site.require_type(0, TypeId::Array).child(0)},
            {"right", site.require_type(1, TypeId::Array).child(0)}};
  });
  registry.add("map_zip_with", 3, bind_map_zip_with)
      .set_lambda_type_resolver([](CallSite& site) -> std::vector<StructField> {
        require_two_arguments(site);
        const auto key = find_wider_type(site.require_type(0, TypeId::Map).child(0),
                                         site.require_type(1, TypeId::Map).child(0), site.settings);
        if (!key) site.throw_invalid_arguments("MAP_ZIP_WITH_DIFF_TYPES", "the two maps' keys have no common type");
        return {{"key", *key, false}, {"left", site.type(0).child(1)}, {"right", site.type(1).child(1)}};
      });
  registry
      .add("array_sort", 2,
           [](CallSite& site) {
             const DataType type = site.require_type(0, TypeId::Array);
             if (require_lambda(site, 1, 2)->type != TypeId::Integer) site.throw_type_mismatch(1, "INT");
             const bool is_null_equal = site.settings.get_bool("spark.sql.legacy.allowNullComparisonResultInArraySort");
             return make_lazy_call(site, type, std::bind_front(evaluate_sort, is_null_equal));
           })
      .set_lambda_type_resolver([](CallSite& site) { return std::vector(2, get_element_parameter(site)[0]); });
}

}  // namespace tenon
