#pragma once

#include <utility>
#include <vector>

namespace tenon {

/// Removes and returns the `items` for which `matches` is true. It tests them in order, and both lists keep that order.
template <class T, class Matcher>
std::vector<T> extract_if(std::vector<T>& items, Matcher matches) {
  std::vector<T> extracted;
  for (T& item : std::exchange(items, {})) {
    std::vector<T>& destination = matches(item) ? extracted : items;
    destination.push_back(std::move(item));
  }
  return extracted;
}

}  // namespace tenon
