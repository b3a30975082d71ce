#pragma once

#include "functions/registry.hpp"

// Shared by the functions on arrays and maps.
namespace tenon {

/// Throws if `size` exceeds Spark's maximum length of an array or a string. `function_name` is for the message.
void check_collection_size(int128 size, std::string_view function_name);

/// Appends the elements at `span` to the array that `out` is building.
void append_elements(VectorBuilder& out, const Vector& array, IndexRange span);

/// Casts the arguments at `array_index` and `value_index` so that the elements and the value have one type, and returns
/// it.
DataType unify_element_type(CallSite& site, std::size_t array_index, std::size_t value_index);

/// Returns the index of the first element within `span` that equals `value` at `row`. NULL equals NULL.
std::optional<RowIndex> find_element(const Vector& elements, IndexRange span, const Vector& value, std::size_t row);

/// Builds one map. Throws on a NULL key, and on a duplicate key unless `last_wins` is set.
class MapBuilder {
 public:
  MapBuilder(VectorBuilder& out, bool last_wins) : out_(out), last_wins_(last_wins) {}

  /// `keys` and `values` must stay alive until close() returns.
  void add(const Vector& keys, std::size_t key_row, const Vector& values, std::size_t value_row);
  void close();

 private:
  struct ValueRef {
    const Vector* vector;
    std::size_t row;
  };

  VectorBuilder& out_;
  bool last_wins_;
  std::vector<std::pair<ValueRef, ValueRef>> entries_;
  absl::flat_hash_map<std::uint64_t, std::vector<std::size_t>> entry_indices_by_hash_;
};

ExprPtr bind_array_concat(CallSite& site);
ExprPtr bind_map_lookup(CallSite& site);

/// Returns the element type of array() and map() without arguments.
inline DataType get_empty_collection_type(const Settings& settings) {
  return settings.get_bool("spark.sql.legacy.createEmptyCollectionUsingStringType") ? StringType : NullType;
}

}  // namespace tenon
