#pragma once

#include <optional>

#include "vector/vector.hpp"

namespace tenon {

/// A dictionary, and one vector of dictionary codes for each input vector.
struct DictionaryEncoding {
  Vector dictionary;
  std::vector<Vector> codes;
};

/// `vectors` hold the `value_count` non-NULL values of a column chunk. Returns nullopt if too many are distinct.
std::optional<DictionaryEncoding> try_encode_dictionary(std::span<const Vector> vectors, std::size_t value_count);

}  // namespace tenon
