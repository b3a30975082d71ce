#include "functions/scalar/space_filling_curves.hpp"

#include <algorithm>
#include <limits>

#include "functions/registry.hpp"
#include "runtime/parallel.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

using CurvePoint = std::vector<std::uint32_t>;

/// `(range_id)(value, bounds)` is the number of the sorted `bounds` that are less than `value`. NULL is the least.
ExprPtr bind_range_id(CallSite& site) {
  site.require_orderable(site.type(0));
  site.require_type(1, TypeId::Array);
  site.coerce(0, site.type(1).child(0));
  const auto append_range_id = [](Vectors args, std::size_t row, VectorBuilder& out) {
    const IndexRange bounds = args[1].at<IndexRange>(row);
    const std::size_t end = find_partition_point(bounds.offset, bounds.offset + bounds.size, [&](std::size_t i) {
      return compare_values(args[1].child(0), i, args[0], row) < 0;
    });
    out.append(static_cast<std::int32_t>(end - bounds.offset));
  };
  return site.make_row_builder_expr(IntegerType, append_range_id, false);
}

/// Skilling's transform ("Programming the Hilbert curve", 2004). Interleaving its result gives the Hilbert index.
void transpose_to_hilbert(CurvePoint& point, int bit_count) {
  const std::uint32_t top_bit = std::uint32_t{1} << (bit_count - 1);
  for (std::uint32_t bit = top_bit; bit > 1; bit >>= 1) {
    for (std::uint32_t& coordinate : point) {
      if (coordinate & bit) {
        point[0] ^= bit - 1;
      } else {
        const std::uint32_t exchanged_bits = (point[0] ^ coordinate) & (bit - 1);
        point[0] ^= exchanged_bits;
        coordinate ^= exchanged_bits;
      }
    }
  }
  for (std::size_t i = 1; i < point.size(); ++i) point[i] ^= point[i - 1];
  std::uint32_t inverted_bits = 0;
  for (std::uint32_t bit = top_bit; bit > 1; bit >>= 1) {
    if (point.back() & bit) inverted_bits ^= bit - 1;
  }
  for (std::uint32_t& coordinate : point) coordinate ^= inverted_bits;
}

/// Keeps the leading bits that fit in the result.
std::int64_t interleave_bits(const CurvePoint& point, int bit_count) {
  std::int64_t index = 0;
  int remaining_bit_count = std::numeric_limits<std::int64_t>::digits;
  for (int bit = bit_count - 1; bit >= 0; --bit) {
    for (const std::uint32_t coordinate : point) {
      if (remaining_bit_count == 0) return index;
      index = (index << 1) | ((coordinate >> bit) & 1);
      --remaining_bit_count;
    }
  }
  return index;
}

/// The arguments are the number of bits in a coordinate, and then the coordinates, none of which is NULL.
ExprPtr bind_curve_index(CallSite& site, bool is_hilbert) {
  site.coerce_all(IntegerType);
  const int bit_count =
      std::clamp(site.get_constant(0, IntegerType).at<std::int32_t>(0), 1, std::numeric_limits<std::int32_t>::digits);
  const auto compute_indices = [=](Vectors args, std::size_t row_count) {
    TypedBuffer<std::int64_t> indices(row_count);
    CurvePoint point(args.size() - 1);
    for (std::size_t row = 0; row < row_count; ++row) {
      for (std::size_t i = 0; i < point.size(); ++i) point[i] = args[i + 1].at<std::uint32_t>(row);
      if (is_hilbert) transpose_to_hilbert(point, bit_count);
      indices[row] = interleave_bits(point, bit_count);
    }
    return Vector::make_flat(LongType, indices);
  };
  return site.make_expr(LongType, {.eager = compute_indices, .propagates_nulls = false, .fallible = false});
}

}  // namespace

void register_space_filling_curves(FunctionRegistry& registry) {
  registry.add("(range_id)", 2, bind_range_id);
  registry.add("(z_order_index)", {2, Arity::kUnbounded}, [](CallSite& site) { return bind_curve_index(site, false); });
  registry.add("(hilbert_index)", {2, Arity::kUnbounded}, [](CallSite& site) { return bind_curve_index(site, true); });
}

}  // namespace tenon
