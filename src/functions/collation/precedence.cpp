#include "functions/collation/precedence.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "functions/cast_expressions.hpp"
#include "types/collation.hpp"
#include "types/string_types.hpp"

namespace tenon {
namespace {

/// In ascending precedence.
enum class Strength : std::uint8_t { Default, Implicit, Indeterminate, Explicit };

/// The position of a string in a type: child indices of structs and maps, outermost first. Arrays add none, so that an
/// element has the position of its array.
using StringPath = std::vector<std::size_t>;
using StringTransform = absl::FunctionRef<DataType(const DataType&, const StringPath&)>;

DataType map_strings_by_path(const DataType& type, const StringPath& path, StringTransform transform) {
  if (!is_nested(type)) return type == TypeId::String ? transform(type, path) : type;
  std::vector<StructField> fields = type.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    StringPath child_path = path;
    if (type != TypeId::Array) child_path.push_back(i);
    fields[i].dataType = map_strings_by_path(fields[i].dataType, child_path, transform);
  }
  return type.withFields(std::move(fields));
}

bool has_string(const ExprPtr& value) { return contains_type(value->type, TypeId::String); }

bool is_explicit_cast(const Expr& value) {
  return value.is_call("cast") && value.kernel->bind_info &&
         value.kernel->bind_info->kind != BindInfo::Kind::ImplicitCast;
}

class StrengthFinder {
 public:
  Strength find_strength(const ExprPtr& value, const StringPath& path) {
    if (const auto found = strengths_.find({value.get(), path}); found != strengths_.end()) return found->second;
    check_stack_depth();
    const Strength strength = compute_strength(*value, path);
    return strengths_[{value.get(), path}] = strength;
  }

 private:
  Strength compute_strength(const Expr& value, StringPath path) {
    if (value.type.collation() == kIndeterminateCollation) return Strength::Indeterminate;
    if (value.is_literal()) return Strength::Default;
    if (value.kind != Expr::Kind::Call) return Strength::Implicit;
    if (value.is_call("collate")) return Strength::Explicit;
    if (is_explicit_cast(value)) return has_string(value.args[0]) ? Strength::Implicit : Strength::Default;
    if (value.name.starts_with("field_")) path.insert(path.begin(), std::stoul(value.kernel->bind_key));
    // The arguments of these constructors are the children of the result: fields, or keys and values in turn.
    const bool is_struct = value.is_call("struct");
    const bool selects_child = !path.empty() && (is_struct || value.is_call("map"));
    const StringPath arg_path(path.begin() + selects_child, path.end());
    Strength strongest = Strength::Default;
    for (std::size_t i = 0; i < value.args.size(); ++i) {
      if (has_string(value.args[i]) && (!selects_child || (is_struct ? i : i % 2) == path[0]))
        strongest = std::max(strongest, find_strength(value.args[i], arg_path));
    }
    return strongest;
  }

  std::map<std::pair<const Expr*, StringPath>, Strength> strengths_;
};

struct Candidate {
  DataType type;
  Strength strength;
};

Candidate choose_collation(const Candidate& left, const Candidate& right) {
  if (left.strength != right.strength) return left.strength > right.strength ? left : right;
  if (left.type.collation() == right.type.collation()) return left;
  if (left.strength == Strength::Explicit) {
    throw_error("COLLATION_MISMATCH.EXPLICIT",
                "The operands have different explicit collations: \"{}\" and \"{}\". Remove one.", left.type.sql(),
                right.type.sql());
  }
  return {DataType::collatedString(kIndeterminateCollation), Strength::Indeterminate};
}

}  // namespace

void unify_collations(std::span<ExprPtr* const> operands, const Settings& settings) {
  StrengthFinder finder;
  std::map<StringPath, Candidate> winners;
  for (const ExprPtr* operand : operands) {
    map_strings_by_path((*operand)->type, {}, [&](const DataType& string, const StringPath& path) {
      const Candidate candidate{string, finder.find_strength(*operand, path)};
      Candidate& winner = winners.try_emplace(path, candidate).first->second;
      winner = choose_collation(winner, candidate);
      return string;
    });
  }
  const auto apply_winner = [&](const DataType& string, const StringPath& path) {
    const DataType& winner = winners.at(path).type;
    return winner.collation() == string.collation() ? string : winner;
  };
  for (ExprPtr* operand : operands)
    *operand = make_implicit_cast(*operand, map_strings_by_path((*operand)->type, {}, apply_winner), settings);
}

ExprPtr cast_to_collation(const ExprPtr& value, std::string_view name, const Settings& settings) {
  DataType string = DataType::collatedString(name);
  return make_implicit_cast(value, map_string_types(value->type, [&](const DataType&) { return string; }), settings);
}

}  // namespace tenon
