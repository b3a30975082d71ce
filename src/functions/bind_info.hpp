#pragma once

#include "common/settings.hpp"
#include "plan/aggregate_function.hpp"

namespace tenon {

struct Origin;

/// The call from which a kernel was bound. A kernel is a closure and cannot be serialized, so another process binds the
/// call again.
struct BindInfo {
  enum class Kind : std::uint8_t { Call, ExplicitCast, TryCast, ImplicitCast, Udf, AggregateUdf };

  BindInfo() = default;
  BindInfo(Kind bind_kind, const Settings& settings);

  /// Returns whether a call that is bound with `other` sees the same settings.
  bool has_same_settings(const BindInfo& other) const;
  bool has_same_settings(const Settings& settings) const { return has_same_settings(BindInfo(kind, settings)); }

  Kind kind = Kind::Call;
  /// The settings that binding depends on.
  bool ansi = true;
  bool case_sensitive = false;
  bool last_map_key_wins = false;
  TimeZone time_zone;
  /// The others of them that have been set, as a line of `key=value` each. It is also the end of the kernel's bind_key.
  std::string legacy_settings;
  /// For errors. It is not serialized.
  std::shared_ptr<const Origin> origin;

  /// For a UDF, the serialized function.
  std::string name;
  /// The arguments before coercion.
  Exprs args;
  std::vector<std::string> arg_names;
  bool ignore_nulls = false;
  std::vector<std::pair<ExprPtr, bool>> order;
  /// The index of this kernel among those that binding the call creates.
  std::size_t kernel_index = 0;
};

/// Returns the kernel of a deserialized `call`, or null if it cannot be bound. `bind_info` is null for calls that
/// bypass the registry.
std::shared_ptr<const Kernel> rebind_kernel(const Expr& call, const std::string& bind_key, const BindInfo* bind_info);
AggregateFunction rebind_aggregate(const BindInfo& bind_info);

}  // namespace tenon
