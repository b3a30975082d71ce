#include "optimizer/rules/remove_unused_fields.hpp"

#include <algorithm>

namespace tenon {
namespace {

ExprPtr keep_used_fields(const ExprPtr& value, const DataType& required_type) {
  if (!value->is_call("struct") || required_type == value->type) return value;
  Exprs fields = value->args;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::string& name = value->type.fields()[i].name;
    // Fields are matched by name, which several may have.
    if (std::ranges::count(value->type.fields(), name, &StructField::name) > 1) continue;
    const auto found = std::ranges::find(required_type.fields(), name, &StructField::name);
    fields[i] = found == required_type.fields().end() ? make_null_literal(fields[i]->type)
                                                      : keep_used_fields(fields[i], found->dataType);
  }
  return with_args(value, std::move(fields));
}

}  // namespace

plan::Project remove_unused_fields(plan::Project project, const RequiredSubfields& required_subfields) {
  for (plan::Assignment& assignment : project.assignments) {
    if (const auto found = required_subfields.find(assignment.column->id); found != required_subfields.end())
      assignment.value = keep_used_fields(assignment.value, found->second);
  }
  return project;
}

}  // namespace tenon
