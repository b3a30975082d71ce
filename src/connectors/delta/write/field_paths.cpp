#include "connectors/delta/write/field_paths.hpp"

#include <algorithm>
#include <set>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "sql/sql.hpp"

namespace tenon::delta {
namespace {

bool is_same_field_name(std::string_view left, std::string_view right) {
  return equals_ignoring_case(left, right) || to_lower(left) == to_lower(right);
}

void visit_nested_fields(const std::vector<StructField>& fields, bool is_struct, bool enters_collections,
                         FieldPath& path, FieldVisitor visit) {
  check_stack_depth();
  for (const StructField& field : fields) {
    path.push_back(field.name);
    if (is_struct) visit(path, field);
    const bool has_struct_type = field.dataType == TypeId::Struct;
    if (has_struct_type || enters_collections)
      visit_nested_fields(field.dataType.fields(), has_struct_type, enters_collections, path, visit);
    path.pop_back();
  }
}

void transform_nested_fields(std::vector<StructField>& fields, bool is_struct, FieldPath& path,
                             FieldTransform transform) {
  check_stack_depth();
  for (StructField& field : fields) {
    path.push_back(field.name);
    if (is_struct) transform(path, field);
    // The fields of a user-defined type belong to its class.
    if (is_nested(field.dataType) && field.dataType.userDefinedJson().empty()) {
      std::vector<StructField> children = field.dataType.fields();
      transform_nested_fields(children, field.dataType == TypeId::Struct, path, transform);
      field.dataType = field.dataType.withFields(std::move(children));
    }
    path.pop_back();
  }
}

/// Returns the field for each name of `path`, or fewer if one is missing.
std::vector<const StructField*> follow_path(const StructType& schema, const FieldPath& path,
                                            ColumnMappingMode naming = ColumnMappingMode::None) {
  std::vector<const StructField*> steps;
  for (const std::string& name : path) {
    const std::vector<StructField>& fields = steps.empty() ? schema.fields : steps.back()->dataType.fields();
    const auto find_field = [&](auto is_same) {
      return std::ranges::find_if(
          fields, [&](const StructField& field) { return is_same(get_physical_name(field, naming), name); });
    };
    // Case mapping is slow, and most names match exactly.
    auto found = find_field(std::equal_to());
    if (found == fields.end()) found = find_field(is_same_field_name);
    if (found == fields.end()) break;
    steps.push_back(&*found);
  }
  return steps;
}

std::optional<FieldPath> convert_path(const StructType& schema, const FieldPath& path, ColumnMappingMode input_naming,
                                      ColumnMappingMode output_naming) {
  FieldPath converted;
  for (const StructField* field : follow_path(schema, path, input_naming))
    converted.push_back(get_physical_name(*field, output_naming));
  return converted.size() == path.size() ? std::optional(converted) : std::nullopt;
}

void add_referenced_fields(const ast::ExprPtr& expr, const StructType& schema, std::set<FieldPath>& paths) {
  check_stack_depth();
  if (const auto* name = expr->as<ast::Name>()) {
    FieldPath path;
    for (const StructField* field : follow_path(schema, name->parts)) {
      path.push_back(field->name);
      if (field->dataType != TypeId::Struct) break;
    }
    if (!path.empty()) paths.insert(std::move(path));
  }
  for (const ast::ExprPtr& arg : expr->args) add_referenced_fields(arg, schema, paths);
}

}  // namespace

void visit_fields(const StructType& schema, bool enters_collections, FieldVisitor visit) {
  FieldPath path;
  visit_nested_fields(schema.fields, /*is_struct=*/true, enters_collections, path, visit);
}

StructType transform_fields(StructType schema, FieldTransform transform) {
  FieldPath path;
  transform_nested_fields(schema.fields, /*is_struct=*/true, path, transform);
  return schema;
}

const StructField* find_nested_field(const StructType& schema, const FieldPath& path) {
  const std::vector<const StructField*> steps = follow_path(schema, path);
  return !path.empty() && steps.size() == path.size() ? steps.back() : nullptr;
}

std::optional<FieldPath> find_physical_path(const StructType& schema, const FieldPath& path, ColumnMappingMode mode) {
  return convert_path(schema, path, ColumnMappingMode::None, mode);
}

std::optional<FieldPath> find_logical_path(const StructType& schema, const FieldPath& physical_path,
                                           ColumnMappingMode mode) {
  return convert_path(schema, physical_path, mode, ColumnMappingMode::None);
}

bool has_path_prefix(const FieldPath& path, const FieldPath& prefix) {
  return prefix.size() <= path.size() && std::equal(prefix.begin(), prefix.end(), path.begin(), is_same_field_name);
}

std::vector<std::string> format_field_paths(const std::vector<FieldPath>& paths) {
  std::vector<std::string> texts(paths.size());
  std::ranges::transform(paths, texts.begin(), format_qualified_name);
  return texts;
}

std::vector<FieldPath> parse_field_paths(std::string_view text) {
  std::vector<FieldPath> paths;
  if (trim_whitespace(text).empty()) return paths;
  bool is_quoted = false;
  std::size_t begin = 0;
  for (std::size_t end = 0; end <= text.size(); ++end) {
    if (end < text.size() && text[end] == '`') is_quoted = !is_quoted;
    if (end < text.size() && (is_quoted || text[end] != ',')) continue;
    const std::string_view item = trim_whitespace(text.substr(begin, end - begin));
    const ast::ExprPtr parsed = sql::parse_column_name(item);
    const auto* name = parsed->as<ast::Name>();
    paths.push_back(name ? name->parts : FieldPath{std::string(item)});
    begin = end + 1;
  }
  return paths;
}

ast::ExprPtr make_field_reference(const FieldPath& path) {
  ast::ExprPtr value = ast::make_column_name(path.at(0));
  for (std::size_t i = 1; i < path.size(); ++i) value = ast::make_call(".", {value, ast::make_string_literal(path[i])});
  return value;
}

std::vector<FieldPath> get_referenced_fields(const ast::ExprPtr& expr, const StructType& schema) {
  std::set<FieldPath> paths;
  add_referenced_fields(expr, schema, paths);
  return {paths.begin(), paths.end()};
}

}  // namespace tenon::delta
