#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "tenon/types.hpp"
#include "tenon/value.hpp"

namespace tenon {

/// Maps a C++ type to a column type. Specialize it, with the same four members, for a user-defined type.
template <class T>
struct Encoder;

template <class T, TypeId Id>
struct PlainEncoder {
  static constexpr bool nullable = false;
  static DataType type() { return Id; }
  static Value encode(const T& value) { return value; }
  static T decode(const Value& value) { return value.as<T>(); }
};

template <>
struct Encoder<bool> : PlainEncoder<bool, TypeId::Boolean> {};
template <>
struct Encoder<std::int8_t> : PlainEncoder<std::int8_t, TypeId::Byte> {};
template <>
struct Encoder<std::int16_t> : PlainEncoder<std::int16_t, TypeId::Short> {};
template <>
struct Encoder<std::int32_t> : PlainEncoder<std::int32_t, TypeId::Integer> {};
template <>
struct Encoder<std::int64_t> : PlainEncoder<std::int64_t, TypeId::Long> {};
template <>
struct Encoder<float> : PlainEncoder<float, TypeId::Float> {};
template <>
struct Encoder<double> : PlainEncoder<double, TypeId::Double> {};
template <>
struct Encoder<Binary> : PlainEncoder<Binary, TypeId::Binary> {};
template <>
struct Encoder<Date> : PlainEncoder<Date, TypeId::Date> {};
template <>
struct Encoder<Time> : PlainEncoder<Time, TypeId::Time> {};
template <>
struct Encoder<Timestamp> : PlainEncoder<Timestamp, TypeId::Timestamp> {};
template <>
struct Encoder<TimestampNtz> : PlainEncoder<TimestampNtz, TypeId::TimestampNtz> {};

/// The column is nullable, as in Spark, though only a std::optional can read a NULL from it.
template <>
struct Encoder<std::string> : PlainEncoder<std::string, TypeId::String> {
  static constexpr bool nullable = true;
};

template <>
struct Encoder<Decimal> : PlainEncoder<Decimal, TypeId::Decimal> {
  static DataType type() { return DataType::decimal(38, 18); }
};

template <class T>
struct Encoder<std::optional<T>> {
  static constexpr bool nullable = true;
  static DataType type() { return Encoder<T>::type(); }
  static Value encode(const std::optional<T>& value) { return value ? Encoder<T>::encode(*value) : Value(); }
  static std::optional<T> decode(const Value& value) {
    return value.isNull() ? std::nullopt : std::optional(Encoder<T>::decode(value));
  }
};

template <class T>
struct Encoder<std::vector<T>> {
  static constexpr bool nullable = true;
  static DataType type() { return DataType::array(Encoder<T>::type(), Encoder<T>::nullable); }
  static Value encode(const std::vector<T>& values) {
    Array elements;
    for (const T& value : values) elements.push_back(Encoder<T>::encode(value));
    return elements;
  }
  static std::vector<T> decode(const Value& value) {
    std::vector<T> values;
    for (const Value& element : value.as<Array>()) values.push_back(Encoder<T>::decode(element));
    return values;
  }
};

template <class K, class V>
struct Encoder<std::map<K, V>> {
  static constexpr bool nullable = true;
  static DataType type() { return DataType::map(Encoder<K>::type(), Encoder<V>::type(), Encoder<V>::nullable); }
  static Value encode(const std::map<K, V>& values) {
    Map entries;
    for (const auto& [key, value] : values) entries.emplace_back(Encoder<K>::encode(key), Encoder<V>::encode(value));
    return entries;
  }
  static std::map<K, V> decode(const Value& value) {
    std::map<K, V> values;
    for (const auto& [key, mapped] : value.as<Map>())
      values.emplace(Encoder<K>::decode(key), Encoder<V>::decode(mapped));
    return values;
  }
};

/// A struct with the fields _1, _2 and so on.
template <class Tuple, class... T>
struct TupleEncoder {
  static constexpr bool nullable = true;
  static DataType type() {
    StructType schema;
    (schema.add("_" + std::to_string(schema.fields.size() + 1), Encoder<T>::type(), Encoder<T>::nullable), ...);
    return DataType::structOf(schema.fields);
  }
  static Value encode(const Tuple& tuple) {
    return std::apply([](const T&... elements) { return Row(std::vector<Value>{Encoder<T>::encode(elements)...}); },
                      tuple);
  }
  static Tuple decode(const Value& value) {
    auto next = value.as<Row>().values().begin();
    return Tuple{Encoder<T>::decode(*next++)...};
  }
};

template <class... T>
struct Encoder<std::tuple<T...>> : TupleEncoder<std::tuple<T...>, T...> {};
template <class A, class B>
struct Encoder<std::pair<A, B>> : TupleEncoder<std::pair<A, B>, A, B> {};

}  // namespace tenon
