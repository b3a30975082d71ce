#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// Which input columns a node outputs, besides the columns that it defines.
enum class ForwardedColumns : std::uint8_t {
  None,
  GroupingKeys,
  /// Every column of the first input, and for a join that outputs its right side, of both inputs.
  All,
};

/// Whether order-sensitive aggregates, such as first(), must see a node's output in order.
enum class RowOrder : std::uint8_t { Unspecified, Inherited, Sorted };

/// The properties of a node type that several passes depend on.
struct NodeTraits {
  ForwardedColumns forwarded_columns;
  RowOrder row_order;
};

NodeTraits get_traits(const Plan& plan);

}  // namespace tenon
