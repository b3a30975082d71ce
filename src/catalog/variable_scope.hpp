#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "common/settings.hpp"
#include "vector/vector.hpp"

namespace tenon {

namespace ast {
struct Expr;
}

struct Variable {
  /// One row. Its type is the variable's.
  Vector value;
  /// Evaluated again by `SET VARIABLE name = DEFAULT`. Null for the column of a FOR loop.
  std::shared_ptr<const ast::Expr> default_value{};
  /// Such as system.session.name. The scope sets it.
  std::string qualified_name{};
};

/// The variables of a session, or of one block of a SQL script. Thread-safe.
class VariableScope {
 public:
  /// Creates a session's scope, whose qualifiers are `session` and `system.session`.
  VariableScope() = default;
  /// Creates a scope within `parent`, which must outlive it. `label` may be empty.
  VariableScope(VariableScope& parent, std::string label) : parent_(&parent), label_(std::move(label)) {}

  bool is_local() const { return parent_ != nullptr; }
  /// Returns whether `qualifier`, which may be empty, can refer to this scope.
  bool has_qualifier(std::span<const std::string> qualifier, const Settings& settings) const;

  // These two search this scope and then the enclosing ones. The last part of `name` is the variable's own.
  std::optional<Variable> find(std::span<const std::string> name, const Settings& settings) const;
  /// Has no effect if there is no such variable.
  void assign(std::span<const std::string> name, Vector value, const Settings& settings);

  // The others apply to this scope alone.
  bool contains(const std::string& name, const Settings& settings) const;
  /// Replaces a variable of the same name.
  void declare(const std::string& name, Variable variable, const Settings& settings);
  /// Returns false if there is no such variable.
  bool drop(const std::string& name, const Settings& settings);
  void copy_from(const VariableScope& other);
  void clear();

 private:
  VariableScope* const parent_ = nullptr;
  const std::string label_;
  mutable std::mutex mutex_;
  /// By normalized name.
  std::map<std::string, Variable> variables_;
};

}  // namespace tenon
