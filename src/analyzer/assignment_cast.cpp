#include "analyzer/assignment_cast.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/store_checks.hpp"
#include "types/char_settings.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {
namespace {

enum class AssignmentPolicy : std::uint8_t { Ansi, Legacy, Strict };

AssignmentPolicy get_assignment_policy(const Settings& settings) {
  const std::string name = settings.get_string("spark.sql.storeAssignmentPolicy");
  if (name == "LEGACY") return AssignmentPolicy::Legacy;
  return name == "STRICT" ? AssignmentPolicy::Strict : AssignmentPolicy::Ansi;
}

/// For types that are not nested in the same way.
bool can_store_with_ansi_policy(const DataType& source, const DataType& target) {
  if (source == target || source == TypeId::Null) return true;
  if (is_nested(source) || is_nested(target)) return false;
  if (source == TypeId::Time && target == TypeId::Time) return source.precision() <= target.precision();
  return target == TypeId::String || (is_numeric(source) && is_numeric(target)) ||
         (is_datetime(source) && is_datetime(target));
}

class AssignmentBinder {
 public:
  AssignmentBinder(const AssignmentRules& rules, const Settings& settings)
      : rules_(rules), policy_(get_assignment_policy(settings)), settings_(settings) {
    if (policy_ != AssignmentPolicy::Strict) settings_.ansi = policy_ == AssignmentPolicy::Ansi;
  }

  ExprPtr bind(const ExprPtr& value, const StructField& target) const {
    const DataType type = remove_string_constraints(target.dataType);
    return make_retyped_value(bind_field(value, value->nullable, target, {}),
                              checks_not_null() ? type : make_nullable(type), settings_);
  }

 private:
  bool checks_not_null() const { return rules_.checks_not_null && policy_ != AssignmentPolicy::Legacy; }

  /// `is_nullable` disregards the rows whose enclosing struct is NULL, for which the result is not evaluated.
  ExprPtr bind_field(ExprPtr value, bool is_nullable, const StructField& target, ast::Names path) const {
    check_stack_depth();
    path.push_back(target.name);
    const DataType type = get_sql_type(get_declared_type(target));
    value = make_retyped_value(value, get_sql_type(value->type), settings_);
    const bool is_same_nesting = is_nested(type) && value->type.id() == type.id();
    const ExprPtr result = is_same_nesting ? bind_nested(value, type, path) : bind_leaf(value, type, path);
    const bool needs_check = (is_nullable || value->type != result->type) && result->nullable && !target.nullable;
    return needs_check && checks_not_null() ? make_not_null_check(result, quote_qualified_name(path), settings_)
                                            : result;
  }

  ExprPtr bind_nested(const ExprPtr& value, const DataType& type, const ast::Names& path) const {
    if (type == TypeId::Struct) return bind_struct(value, type, path);
    if (type == TypeId::Array) return bind_elements(value, type.fields()[0], path);
    const ExprPtr keys = bind_call("map_keys", {value}, settings_);
    const ExprPtr values = bind_call("map_values", {value}, settings_);
    StructField key_field = type.fields()[0];
    // map_from_arrays rejects a NULL key.
    key_field.nullable = true;
    const ExprPtr new_keys = bind_elements(keys, key_field, path);
    const ExprPtr new_values = bind_elements(values, type.fields()[1], path);
    if (new_keys == keys && new_values == values) return value;
    return bind_call("map_from_arrays", {new_keys, new_values}, settings_);
  }

  ExprPtr bind_elements(const ExprPtr& array, const StructField& target, const ast::Names& path) const {
    bool is_changed = false;
    const auto bind_element = [&](const ExprPtr& element) {
      ExprPtr result = bind_field(element, element->nullable, target, path);
      is_changed = result != element;
      return result;
    };
    const ExprPtr transformed = make_array_transform(array, bind_element, settings_);
    return is_changed ? transformed : array;
  }

  ExprPtr bind_struct(const ExprPtr& value, const DataType& type, const ast::Names& path) const {
    const std::vector<std::optional<std::size_t>> matches = match_struct_fields(value->type, type, path);
    bool is_changed = false;
    Exprs fields;
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const std::optional<std::size_t> index = matches[i];
      const ExprPtr source = index ? make_field_access(value, *index) : make_null_literal();
      fields.push_back(bind_field(source, !index || value->type.fields()[*index].nullable, type.fields()[i], path));
      is_changed |= index != i || fields.back() != source;
    }
    if (!is_changed) return value;
    ExprPtr rebuilt = make_struct(StructType(type.fields()).fieldNames(), std::move(fields));
    if (!value->nullable) return rebuilt;
    return bind_call("when", {bind_call("isnotnull", {value}, settings_), rebuilt}, settings_);
  }

  std::vector<std::optional<std::size_t>> match_struct_fields(const DataType& source, const DataType& target,
                                                              const ast::Names& path) const {
    const std::vector<std::string> names = StructType(source.fields()).fieldNames();
    const bool is_by_name = rules_.matches_by_name && !rules_.has_column_list;
    std::vector<std::optional<std::size_t>> matches(target.fields().size());
    for (std::size_t i = 0; i < std::min(matches.size(), names.size()); ++i) matches[i] = i;
    if (is_by_name) matches = match_field_names(names, target.fields(), rules_, settings_);
    for (std::size_t i = 0; i < matches.size() && !rules_.fills_missing_fields; ++i) {
      if (matches[i]) continue;
      throw_struct_mismatch(is_by_name ? "CANNOT_FIND_DATA" : "STRUCT_MISSING_FIELDS",
                            fmt::format("the value of the struct {} lacks the field {}", quote_qualified_name(path),
                                        quote_identifier(target.fields()[i].name)));
    }
    if (const std::string extra_names = list_unmatched_names(names, matches); !extra_names.empty()) {
      throw_struct_mismatch("EXTRA_STRUCT_FIELDS", fmt::format("the struct {} does not have the fields {}",
                                                               quote_qualified_name(path), extra_names));
    }
    return matches;
  }

  [[noreturn]] void throw_struct_mismatch(std::string_view subcondition, const std::string& reason) const {
    if (rules_.struct_mismatch_condition.empty()) throw_incompatible_data(subcondition, rules_, reason);
    throw_error(rules_.struct_mismatch_condition, "Cannot cast the value, since {}.", reason);
  }

  bool allows_cast(const DataType& source, const DataType& target) const {
    if (policy_ == AssignmentPolicy::Legacy) return true;
    if (policy_ == AssignmentPolicy::Ansi) return rules_.allows_any_cast || can_store_with_ansi_policy(source, target);
    return can_up_cast(source, target) && (source != TypeId::Null || rules_.allows_any_cast);
  }

  ExprPtr bind_leaf(const ExprPtr& value, const DataType& declared_type, const ast::Names& path) const {
    const DataType type = make_nullable(remove_string_constraints(declared_type));
    const std::string name = quote_qualified_name(path);
    if (value->type != type && !allows_cast(value->type, type)) {
      throw_incompatible_data(
          "CANNOT_SAFELY_CAST", rules_,
          fmt::format("Cannot safely cast {} \"{}\" to \"{}\"", name, value->type.sql(), type.sql()));
    }
    const bool can_overflow = policy_ == AssignmentPolicy::Ansi && is_numeric(value->type) && is_numeric(type) &&
                              !is_floating(type) && !can_up_cast(value->type, type);
    if (can_overflow) {
      const std::string& condition = rules_.overflow_condition;
      return make_narrowing_cast(value, type, name, condition.empty() ? "CAST_OVERFLOW_IN_TABLE_INSERT" : condition,
                                 settings_);
    }
    const ExprPtr result = make_explicit_cast(value, type, settings_);
    return treats_char_as_string(settings_) ? result : make_length_check(result, declared_type, settings_);
  }

  const AssignmentRules& rules_;
  AssignmentPolicy policy_;
  /// The policy, and not `spark.sql.ansi.enabled`, decides how the casts fail.
  Settings settings_;
};

}  // namespace

ExprPtr bind_store_assignment(const ExprPtr& value, const StructField& target, const AssignmentRules& rules,
                              const Settings& settings) {
  return AssignmentBinder(rules, settings).bind(value, target);
}

}  // namespace tenon
