#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {
namespace {

std::size_t find_field(const DataType& type, std::string_view name, const Settings& settings) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < type.fields().size(); ++i) {
    if (!settings.is_same_name(type.fields()[i].name, name)) continue;
    if (found)
      throw_error("AMBIGUOUS_REFERENCE_TO_FIELDS", "The struct has more than one field named {}.",
                  quote_identifier(name));
    found = i;
  }
  if (found) return *found;
  throw_error("FIELD_NOT_FOUND", "No such struct field {}. Did you mean one of the following? {}.",
              quote_identifier(name), format_suggestions(name, StructType(type.fields()).fieldNames()));
}

/// value.name and value[key].
ExprPtr bind_extraction(CallSite& site) {
  const DataType type = site.type(0);
  const auto extract_field = [&](const ExprPtr& value) {
    const Vector name = site.get_constant(1, StringType);
    return make_field_access(value, find_field(value->type, name.get_string(0), site.settings));
  };
  if (is_user_defined(type)) {
    throw_error("INVALID_EXTRACT_BASE_FIELD_TYPE",
                "Can't extract a value from \"{}\" of the type {}. Call `unwrap_udt` first.", site.args[0]->name,
                quote_type(type));
  }
  if (type == TypeId::Struct) return extract_field(site.args[0]);
  if (type == TypeId::Array && type.child(0) == TypeId::Struct && site.type(1) == TypeId::String) {
    return make_array_transform(site.args[0], extract_field, site.settings);
  }
  if (type == TypeId::Array) return site.call("[index]", site.args);
  if (type == TypeId::Map) return site.call("element_at", site.args);
  throw_error("INVALID_EXTRACT_BASE_FIELD_TYPE",
              "Can't extract a value from \"{}\". That needs a STRUCT, ARRAY or MAP, not \"{}\".", site.args[0]->name,
              type.sql());
}

ExprPtr bind_unwrap_udt(CallSite& site) {
  if (!is_user_defined(site.type(0))) site.throw_type_mismatch(0, "USERDEFINEDTYPE");
  const DataType type = get_sql_type(site.type(0));
  return site.make_expr(
      type, {.eager = [type](Vectors args, std::size_t) { return args[0].reinterpret_type(type); }, .fallible = false});
}

/// Sets the field at `path` to `value`, or drops it if `value` is null.
ExprPtr update_field(const CallSite& site, const ExprPtr& parent, std::span<const ExprPtr> path, const ExprPtr& value) {
  if (parent->type != TypeId::Struct) site.throw_type_mismatch(0, "STRUCT");
  const std::string name(path[0]->value.get_string(0));
  if (path.size() > 1) find_field(parent->type, name, site.settings);
  std::vector<std::string> names;
  Exprs fields;
  bool found = false;
  for (std::size_t i = 0; i < parent->type.fields().size(); ++i) {
    const std::string& field_name = parent->type.fields()[i].name;
    const bool is_match = site.settings.is_same_name(field_name, name);
    found |= is_match;
    const ExprPtr old_field = with_nullability(make_field_access(parent, i), parent->type.fields()[i].nullable);
    const ExprPtr field = !is_match         ? old_field
                          : path.size() > 1 ? update_field(site, old_field, path.subspan(1), value)
                                            : value;
    if (!field) continue;
    names.push_back(is_match ? name : field_name);
    fields.push_back(field);
  }
  if (!found && value) {
    names.push_back(name);
    fields.push_back(value);
  }
  if (fields.empty()) site.throw_invalid_arguments("CANNOT_DROP_ALL_FIELDS", "a struct must keep a field");
  const ExprPtr rebuilt = make_struct(names, std::move(fields));
  return parent->nullable ? site.call("when", {site.call("isnotnull", {parent}), rebuilt}) : rebuilt;
}

ExprPtr bind_named_struct(CallSite& site) {
  if (site.args.size() % 2 != 0)
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`named_struct` takes pairs of a name and a value.");
  std::vector<std::string> names;
  Exprs fields;
  for (std::size_t i = 0; i < site.args.size(); i += 2) {
    site.require_type(i, TypeId::String);
    names.emplace_back(site.get_constant(i, StringType).get_string(0));
    fields.push_back(site.args[i + 1]);
  }
  return make_struct(names, std::move(fields));
}

}  // namespace

ExprPtr make_struct(const std::vector<std::string>& names, Exprs fields) {
  StructType schema;
  for (std::size_t i = 0; i < names.size(); ++i) schema.add(names[i], fields[i]->type, fields[i]->nullable);
  return make_struct(DataType::structOf(schema.fields), std::move(fields));
}

ExprPtr make_struct(const DataType& type, Exprs fields) {
  const auto evaluate_batch = [type](Vectors args, std::size_t row_count) {
    return Vector::make_nested(type, row_count, {}, {args.begin(), args.end()});
  };
  return make_call("struct", type, std::move(fields),
                   {.eager = evaluate_batch, .propagates_nulls = false, .fallible = false});
}

ExprPtr make_field_access(const ExprPtr& value, std::size_t index) {
  const StructField& field = value->type.fields()[index];
  const auto evaluate_batch = [index](Vectors args, std::size_t row_count) {
    const Vector parent = flatten(args[0]);
    Vector child = parent.child(index);
    child.validity = intersect_validity(child.validity, parent.validity, row_count);
    return child;
  };
  return make_call("field_" + field.name, field.dataType, {value},
                   {.eager = evaluate_batch, .bind_key = std::to_string(index), .fallible = false}, field.nullable);
}

void register_struct_functions(FunctionRegistry& registry) {
  registry.add("named_struct", {0, Arity::kUnbounded}, bind_named_struct);
  // The trailing arguments of these two functions are the components of the field's path.
  registry
      .add("(with_field)", {3, Arity::kUnbounded},
           [](CallSite& site) {
             return update_field(site, site.args[0], std::span(site.args).subspan(2), site.args[1]);
           })
      .set_label_format("update_fields({}, WithField({}))");
  registry
      .add("(drop_field)", {2, Arity::kUnbounded},
           [](CallSite& site) { return update_field(site, site.args[0], std::span(site.args).subspan(1), nullptr); })
      .set_label_format("update_fields({}, dropfield())");
  registry.add("unwrap_udt", 1, bind_unwrap_udt);
  registry.add(".", 2, bind_extraction).set_label_format("{}.{}");
  registry.add("[]", 2, bind_extraction).set_label_format("{}[{}]");
}

}  // namespace tenon
