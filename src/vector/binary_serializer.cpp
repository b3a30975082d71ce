#include "vector/binary_serializer.hpp"

#include "common/errors.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {
namespace {

using KeyValuePairs = std::vector<std::pair<std::string, std::string>>;

}  // namespace

std::string_view BinaryDeserializer::read_bytes(std::size_t count) {
  if (count > remaining_.size())
    throw_error("INTERNAL_ERROR", "A serialized message is truncated: expected {} more bytes.", count);
  return std::exchange(remaining_, remaining_.substr(count)).substr(0, count);
}

void serialize(BinarySerializer& archive, std::string& text) {
  archive(text.size());
  archive.bytes += text;
}

void serialize(BinaryDeserializer& archive, std::string& text) {
  std::size_t size = 0;
  archive(size);
  text = archive.read_bytes(size);
}

void serialize(BinarySerializer& archive, DataType& type) {
  archive(type.id(), static_cast<std::uint8_t>(type.precision()), static_cast<std::uint8_t>(type.scale()));
  archive(std::string(type.userDefinedJson()));
  if (type == TypeId::String) archive(std::string(type.collation()));
  if (is_nested(type)) archive(type.fields());
}

void serialize(BinaryDeserializer& archive, DataType& type) {
  TypeId id{};
  std::uint8_t first_parameter = 0;
  std::uint8_t second_parameter = 0;
  std::string user_defined_json;
  archive(id, first_parameter, second_parameter, user_defined_json);
  type = id == TypeId::Decimal  ? DataType::decimal(first_parameter, second_parameter)
         : id == TypeId::Time   ? DataType::time(first_parameter)
         : is_ansi_interval(id) ? DataType::interval(static_cast<IntervalField>(first_parameter),
                                                     static_cast<IntervalField>(second_parameter))
                                : id;
  if (id == TypeId::String) {
    std::string collation;
    archive(collation);
    type = DataType::collatedString(collation);
  }
  if (!user_defined_json.empty()) type = DataType::userDefined(type, user_defined_json);
  if (!is_nested(type)) return;
  std::vector<StructField> fields;
  archive(fields);
  type = type.withFields(std::move(fields));
}

void serialize(BinarySerializer& archive, Vector& values) {
  archive(values.type, std::string(serialize_batch({values.size, {values}}).bytes));
}

void serialize(BinaryDeserializer& archive, Vector& values) {
  DataType type;
  std::string serialized;
  archive(type, serialized);
  const Buffer bytes(serialized.size());
  serialized.copy(bytes.as<char>(), serialized.size());
  values = deserialize_batch(bytes, {&type, 1}).columns[0];
}

/// Includes the time zone, because the other machine may have a different default.
void serialize(BinarySerializer& archive, Settings& settings) {
  KeyValuePairs entries(settings.get_explicit_values().begin(), settings.get_explicit_values().end());
  entries.emplace_back("spark.sql.session.timeZone", settings.time_zone.name());
  archive(entries);
}

void serialize(BinaryDeserializer& archive, Settings& settings) {
  KeyValuePairs entries;
  archive(entries);
  for (const auto& [key, value] : entries) settings.set(key, value);
}

void serialize(BinarySerializer& archive, Options& options) {
  archive(KeyValuePairs(options.values().begin(), options.values().end()));
}

void serialize(BinaryDeserializer& archive, Options& options) {
  KeyValuePairs entries;
  archive(entries);
  for (const auto& [name, value] : entries) options.set(name, value);
}

}  // namespace tenon
