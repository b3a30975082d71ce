#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "tenon/column.hpp"

namespace tenon {

class WindowSpec {
 public:
  WindowSpec partitionBy(const Columns& keys) const;
  WindowSpec orderBy(const Columns& keys) const;
  /// Distances from the current row, or the constants of Window.
  WindowSpec rowsBetween(std::int64_t start, std::int64_t end) const { return withFrame({true, start, end}); }
  WindowSpec rangeBetween(std::int64_t start, std::int64_t end) const { return withFrame({false, start, end}); }

  template <ColumnsOrNames... T>
  WindowSpec partitionBy(const T&... keys) const {
    return partitionBy(Columns{keys...});
  }
  template <ColumnsOrNames... T>
  WindowSpec orderBy(const T&... keys) const {
    return orderBy(Columns{keys...});
  }

 private:
  friend class Column;
  struct Frame {
    bool byRows;
    std::int64_t start;
    std::int64_t end;
  };
  WindowSpec withFrame(Frame frame) const;

  Columns partition_;
  Columns order_;
  std::optional<Frame> frame_;
};

struct Window {
  static constexpr std::int64_t unboundedPreceding = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t unboundedFollowing = std::numeric_limits<std::int64_t>::max();
  static constexpr std::int64_t currentRow = 0;

  template <class... T>
  static WindowSpec partitionBy(const T&... keys) {
    return WindowSpec().partitionBy(keys...);
  }
  template <class... T>
  static WindowSpec orderBy(const T&... keys) {
    return WindowSpec().orderBy(keys...);
  }
};

}  // namespace tenon
