#include "catalog/variable_scope.hpp"

#include "catalog/table_identifier.hpp"

namespace tenon {

bool VariableScope::has_qualifier(std::span<const std::string> qualifier, const Settings& settings) const {
  if (qualifier.empty()) return true;
  if (!is_local()) return is_session_namespace({qualifier.begin(), qualifier.end()});
  return qualifier.size() == 1 && !label_.empty() && settings.is_same_name(qualifier[0], label_);
}

std::optional<Variable> VariableScope::find(std::span<const std::string> name, const Settings& settings) const {
  const std::string key = settings.normalize_name(name.back());
  for (const VariableScope* scope = this; scope; scope = scope->parent_) {
    if (!scope->has_qualifier(name.first(name.size() - 1), settings)) continue;
    const std::scoped_lock lock(scope->mutex_);
    if (const auto found = scope->variables_.find(key); found != scope->variables_.end()) return found->second;
  }
  return std::nullopt;
}

void VariableScope::assign(std::span<const std::string> name, Vector value, const Settings& settings) {
  const std::string key = settings.normalize_name(name.back());
  for (VariableScope* scope = this; scope; scope = scope->parent_) {
    if (!scope->has_qualifier(name.first(name.size() - 1), settings)) continue;
    const std::scoped_lock lock(scope->mutex_);
    if (const auto found = scope->variables_.find(key); found != scope->variables_.end()) {
      found->second.value = std::move(value);
      return;
    }
  }
}

bool VariableScope::contains(const std::string& name, const Settings& settings) const {
  const std::scoped_lock lock(mutex_);
  return variables_.contains(settings.normalize_name(name));
}

void VariableScope::declare(const std::string& name, Variable variable, const Settings& settings) {
  const std::string key = settings.normalize_name(name);
  variable.qualified_name = (is_local() ? "local." + label_ : "system.session") + "." + key;
  const std::scoped_lock lock(mutex_);
  variables_.insert_or_assign(key, std::move(variable));
}

bool VariableScope::drop(const std::string& name, const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  return variables_.erase(settings.normalize_name(name)) > 0;
}

void VariableScope::copy_from(const VariableScope& other) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  variables_ = other.variables_;
}

void VariableScope::clear() {
  const std::scoped_lock lock(mutex_);
  variables_.clear();
}

}  // namespace tenon
