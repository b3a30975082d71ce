#include "vector/collection_entries.hpp"

#include "vector/gather.hpp"

namespace tenon {

Vector flatten_referenced_entries(const Vector& vector) {
  Vector flat = flatten(vector);
  if (get_physical_type(flat.type) != PhysicalType::List) return flat;
  std::size_t referenced_count = 0;
  for (const IndexRange range : std::span(flat.data<IndexRange>(), flat.size)) referenced_count += range.size;
  if (referenced_count >= flat.child(0).size) return flat;

  const CollectionEntries entries = get_collection_entries(flat);
  std::vector<Vector> children;
  for (const Vector& child : *flat.children) children.push_back(take(child, entries.child_indices));
  Vector result = Vector::make_nested(flat.type, flat.size, entries.ranges.buffer(), std::move(children));
  result.validity = flat.validity;
  return result;
}

}  // namespace tenon
