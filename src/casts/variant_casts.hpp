#pragma once

#include "casts/converters.hpp"
#include "vector/variant/variant_view.hpp"

namespace tenon {

struct VariantCastOptions {
  /// A value that cannot be converted raises INVALID_VARIANT_CAST, instead of becoming NULL.
  bool throws_on_failure;
  TimeZone zone;
};

bool can_cast_variant_to(const DataType& type);

/// Converts `values` to `type`. An absent value gives NULL. `owner` keeps their bytes alive.
Vector cast_variants(std::span<const VariantView> values, const BufferOwner& owner, const DataType& type,
                     const VariantCastOptions& options);
/// Returns a view of each row, which is absent for NULL. A view of a short variant points into `variants.values`.
TrackedVector<VariantView> get_variant_views(const Vector& variants);
/// `values` has a type for which can_convert_to_variant is true.
Vector convert_to_variants(const Vector& values);

/// For a cast from or to VARIANT. Returns an empty function if the other type does not allow it.
Converter make_variant_converter(const DataType& source_type, const DataType& target_type,
                                 const VariantCastOptions& options);

}  // namespace tenon
