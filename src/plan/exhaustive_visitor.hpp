#pragma once

#include <type_traits>
#include <variant>

namespace tenon {

/// Stands for a node type that is added later. Only a generic handler accepts it.
struct UnknownNode {};

/// A visitor for std::visit over plan nodes. It rejects generic handlers, so a pass that has no handler for some node
/// type fails to compile.
template <class... Handlers>
struct ExhaustiveVisitor : Handlers... {
  static_assert((!std::is_invocable_v<Handlers, UnknownNode&> && ...), "Write one handler for each node type.");

  using Handlers::operator()...;
};

}  // namespace tenon
