#pragma once

#include <map>

#include "common/options.hpp"
#include "common/settings.hpp"
#include "vector/vector.hpp"

// Binary serialization between two processes of the same build of Tenon.
namespace tenon {

/// One function `template <class Archive> void serialize(Archive&, T&)` both serializes and deserializes a type.
class BinarySerializer {
 public:
  static constexpr bool kIsDeserializer = false;

  template <class... T>
  void operator()(const T&... values) {
    (write(values), ...);
  }

  std::string bytes;

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
    } else {
      serialize(*this, const_cast<T&>(value));
    }
  }
};

class BinaryDeserializer {
 public:
  static constexpr bool kIsDeserializer = true;

  explicit BinaryDeserializer(std::string_view bytes) : remaining_(bytes) {}

  template <class... T>
  void operator()(T&... values) {
    (read(values), ...);
  }
  /// Throws if fewer than `count` bytes remain.
  std::string_view read_bytes(std::size_t count);

 private:
  template <class T>
  void read(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      value = load<T>(read_bytes(sizeof(T)).data());
    } else {
      serialize(*this, value);
    }
  }

  std::string_view remaining_;
};

void serialize(BinarySerializer& archive, std::string& text);
void serialize(BinaryDeserializer& archive, std::string& text);
void serialize(BinarySerializer& archive, DataType& type);
void serialize(BinaryDeserializer& archive, DataType& type);
void serialize(BinarySerializer& archive, Vector& values);
void serialize(BinaryDeserializer& archive, Vector& values);
void serialize(BinarySerializer& archive, Settings& settings);
void serialize(BinaryDeserializer& archive, Settings& settings);
void serialize(BinarySerializer& archive, Options& options);
void serialize(BinaryDeserializer& archive, Options& options);

template <class Archive>
void serialize(Archive& archive, StructField& field) {
  archive(field.name, field.dataType, field.nullable, field.metadata);
}

template <class Archive>
void serialize(Archive& archive, StructType& schema) {
  archive(schema.fields);
}

template <class Archive, class First, class Second>
void serialize(Archive& archive, std::pair<First, Second>& pair) {
  archive(pair.first, pair.second);
}

template <class Archive, class T>
void serialize(Archive& archive, std::vector<T>& items) {
  std::size_t size = items.size();
  archive(size);
  if constexpr (Archive::kIsDeserializer) items.resize(size);
  for (T& item : items) archive(item);
}

template <class Archive, class T>
void serialize(Archive& archive, std::optional<T>& item) {
  bool has_value = item.has_value();
  archive(has_value);
  if constexpr (Archive::kIsDeserializer) item = has_value ? std::optional(T{}) : std::nullopt;
  if (item) archive(*item);
}

/// The first byte of a serialized split.
inline constexpr char kRangeSplitTag = 'r';
inline constexpr char kFileSplitTag = 'f';

template <class... T>
std::string serialize_to_string(const T&... values) {
  BinarySerializer archive;
  archive(values...);
  return std::move(archive.bytes);
}

}  // namespace tenon
