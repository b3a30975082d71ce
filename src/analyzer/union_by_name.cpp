#include "analyzer/union_by_name.hpp"

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/functions.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {
namespace {

std::optional<std::size_t> find_field(const DataType& type, const std::string& name, const Settings& settings) {
  for (std::size_t i = 0; i < type.fields().size(); ++i) {
    if (settings.is_same_name(type.fields()[i].name, name)) return i;
  }
  return std::nullopt;
}

/// The left type's fields and then the right's others, at every depth. Only the names and nesting matter.
DataType merge_shapes(const DataType& left, const DataType& right, bool allow_missing, const Settings& settings) {
  if (is_user_defined(left)) return left;
  if (left == TypeId::Array && right == TypeId::Array)
    return DataType::array(merge_shapes(left.child(0), right.child(0), allow_missing, settings));
  if (left != TypeId::Struct || right != TypeId::Struct) return left == TypeId::Null ? right : left;
  std::vector<StructField> fields = left.fields();
  for (StructField& field : fields) {
    const auto index = find_field(right, field.name, settings);
    if (index) field.dataType = merge_shapes(field.dataType, right.child(*index), allow_missing, settings);
    if (!index && !allow_missing) {
      throw_error("FIELD_NOT_FOUND",
                  "No such struct field {} in \"{}\". Pass allowMissingColumns to fill it with NULL.",
                  quote_identifier(field.name), right.sql());
    }
  }
  for (const StructField& field : right.fields()) {
    if (allow_missing && !find_field(left, field.name, settings)) fields.push_back(field);
    if (!allow_missing && !find_field(left, field.name, settings)) {
      throw_error("INCOMPATIBLE_COLUMN_TYPE",
                  "The struct field {} is not in \"{}\". Pass allowMissingColumns to fill it with NULL.",
                  quote_identifier(field.name), left.sql());
    }
  }
  return DataType::structOf(std::move(fields));
}

ExprPtr reshape(const ExprPtr& value, const DataType& shape, const Settings& settings) {
  if (value->type.id() != shape.id() || is_user_defined(value->type) || is_user_defined(shape) ||
      !contains_type(shape, TypeId::Struct) || shape == TypeId::Map ||
      make_nullable(value->type) == make_nullable(shape)) {
    return value;
  }
  if (shape == TypeId::Array)
    return make_array_transform(
        value, [&](const ExprPtr& element) { return reshape(element, shape.child(0), settings); }, settings);
  Exprs fields;
  for (const StructField& field : shape.fields()) {
    const auto index = find_field(value->type, field.name, settings);
    fields.push_back(index ? reshape(make_field_access(value, *index), field.dataType, settings)
                           : make_null_literal(field.dataType));
  }
  const ExprPtr rebuilt = make_struct(StructType(shape.fields()).fieldNames(), std::move(fields));
  return value->nullable ? bind_call("when", {bind_call("isnotnull", {value}, settings), rebuilt}, settings) : rebuilt;
}

}  // namespace

AlignedSides align_by_name(const NameList& left, const NameList& right, bool allow_missing, const Settings& settings) {
  check_unique_names(get_names(left), settings);
  check_unique_names(get_names(right), settings);
  absl::flat_hash_map<std::string, ExprPtr> unmatched;
  for (const NamePtr& named : right) unmatched[settings.normalize_name(named->name)] = named->column;
  AlignedSides sides;
  const auto add = [&](const std::string& name, const ExprPtr& left_value, const ExprPtr& right_value) {
    const DataType shape = merge_shapes(left_value->type, right_value->type, allow_missing, settings);
    sides.names.push_back(name);
    sides.left.push_back(reshape(left_value, shape, settings));
    sides.right.push_back(reshape(right_value, shape, settings));
  };
  for (const NamePtr& named : left) {
    const auto match = unmatched.extract(settings.normalize_name(named->name));
    if (!match && !allow_missing) {
      throw_error(
          "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
          "The column {} is not on the right side, whose nearest are {}. Pass allowMissingColumns to fill it with "
          "NULL.",
          quote_identifier(named->name), format_suggestions(named->name, get_names(right)));
    }
    add(named->name, named->column, match ? match.mapped() : make_null_literal(named->column->type));
  }
  for (const NamePtr& named : right) {
    if (!unmatched.contains(settings.normalize_name(named->name))) continue;
    if (!allow_missing) {
      throw_error("NUM_COLUMNS_MISMATCH",
                  "The column {} is only on the right side. Pass allowMissingColumns to fill it with NULL.",
                  quote_identifier(named->name));
    }
    add(named->name, make_null_literal(named->column->type), named->column);
  }
  return sides;
}

}  // namespace tenon
