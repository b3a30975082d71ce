#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tenon/error.hpp"

namespace tenon {

/// unscaled * 10^-scale.
struct Decimal {
  /// Parses text such as "12.50", which has scale 2.
  static Decimal parse(std::string_view text);
  friend bool operator==(const Decimal&, const Decimal&) = default;

  __int128_t unscaled = 0;
  int scale = 0;
};

struct Binary {
  friend bool operator==(const Binary&, const Binary&) = default;
  std::string bytes;
};

struct Date {
  static Date of(int year, int month, int day);
  friend auto operator<=>(const Date&, const Date&) = default;
  /// Since 1970-01-01.
  std::int32_t days = 0;
};

/// A time of day. It is truncated to the precision of its column, which is microseconds unless a schema says otherwise.
struct Time {
  friend auto operator<=>(const Time&, const Time&) = default;
  /// Since midnight.
  std::int64_t nanos = 0;
};

struct Timestamp {
  friend auto operator<=>(const Timestamp&, const Timestamp&) = default;
  /// Since 1970-01-01 00:00:00 UTC.
  std::int64_t micros = 0;
};

/// A wall-clock time in no particular zone.
struct TimestampNtz {
  friend auto operator<=>(const TimestampNtz&, const TimestampNtz&) = default;
  std::int64_t micros = 0;
};

/// Year-month intervals use only `months`, and day-time intervals only `micros`.
struct Interval {
  friend bool operator==(const Interval&, const Interval&) = default;
  std::int32_t months = 0;
  std::int32_t days = 0;
  std::int64_t micros = 0;
};

class Value;
using Array = std::vector<Value>;
using Map = std::vector<std::pair<Value, Value>>;

/// One row of a DataFrame, or the value of a struct.
class Row {
 public:
  Row() = default;
  Row(std::initializer_list<Value> values);
  explicit Row(std::vector<Value> values);

  std::size_t size() const;
  const Value& operator[](std::size_t index) const;
  bool isNullAt(std::size_t index) const;
  template <class T>
  T getAs(std::size_t index) const;
  const std::vector<Value>& values() const { return values_; }

  friend bool operator==(const Row& left, const Row& right);

 private:
  std::vector<Value> values_;
};

/// One cell. `nullptr` and an empty std::optional are NULL.
class Value {
 public:
  using Variant =
      std::variant<std::monostate, bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, float, double, Decimal,
                   std::string, Binary, Date, Time, Timestamp, TimestampNtz, Interval, Array, Row, Map>;

  Value() = default;
  Value(std::nullptr_t) {}
  Value(std::nullopt_t) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  template <class T>
    requires(!std::is_same_v<T, Value> && std::is_constructible_v<Variant, T>)
  Value(T value) : data_(std::move(value)) {}
  template <class T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}

  bool isNull() const { return data_.index() == 0; }
  const Variant& variant() const { return data_; }

  /// Throws unless the value holds exactly a T.
  template <class T>
  const T& as() const {
    if (const T* alternative = std::get_if<T>(&data_)) return *alternative;
    throwTypeMismatch(Value(T{}));
  }

  friend bool operator==(const Value& left, const Value& right) { return left.data_ == right.data_; }

 private:
  [[noreturn]] void throwTypeMismatch(const Value& expected) const;

  Variant data_;
};

template <class T>
T Row::getAs(std::size_t index) const {
  return (*this)[index].as<T>();
}

}  // namespace tenon
