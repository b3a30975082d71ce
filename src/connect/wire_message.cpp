#include "connect/wire_message.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <bit>

#include "common/errors.hpp"
#include "connect/protocol.hpp"

namespace tenon::connect {

WireMessage::WireMessage(std::string_view bytes) {
  using WireFormat = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  const auto get_position = [&] { return static_cast<std::size_t>(input.CurrentPosition()); };
  const auto read_value = [&](std::uint32_t tag, Field& field) {
    const WireFormat::WireType type = WireFormat::GetTagWireType(tag);
    if (type == WireFormat::WIRETYPE_VARINT) return input.ReadVarint64(&field.bits);
    if (type == WireFormat::WIRETYPE_FIXED64) return input.ReadLittleEndian64(&field.bits);
    if (type != WireFormat::WIRETYPE_LENGTH_DELIMITED) return WireFormat::SkipField(&input, tag);
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) return false;
    field.bytes = bytes.substr(get_position(), static_cast<std::size_t>(size));
    return input.Skip(size);
  };
  while (get_position() < bytes.size()) {
    const std::uint32_t tag = input.ReadTag();
    Field field{.number = WireFormat::GetTagFieldNumber(tag)};
    if (field.number == 0 || !read_value(tag, field))
      throw_error("CONNECT_INVALID_PLAN", "A plugin's message is malformed at byte {}.", get_position());
    fields_.push_back(field);
  }
}

WireMessage::Field WireMessage::get_field(int number) const {
  const auto found = std::ranges::find_last(fields_, number, &Field::number);
  return found.empty() ? Field() : found.front();
}

bool WireMessage::has_field(int number) const { return get_field(number).number != 0; }

std::int64_t WireMessage::get_integer(int number) const { return static_cast<std::int64_t>(get_field(number).bits); }

double WireMessage::get_double(int number) const { return std::bit_cast<double>(get_field(number).bits); }

void WireMessage::parse_message(int number, google::protobuf::Message& message) const {
  const std::string_view bytes = get_field(number).bytes;
  google::protobuf::io::ArrayInputStream input(bytes.data(), static_cast<int>(bytes.size()));
  parse_nested_message(message, input);
}

std::vector<std::string> WireMessage::get_strings(int number) const {
  std::vector<std::string> strings;
  for (const Field& field : fields_) {
    if (field.number == number) strings.emplace_back(field.bytes);
  }
  return strings;
}

std::vector<WireMessage> WireMessage::get_messages(int number) const {
  std::vector<WireMessage> messages;
  for (const Field& field : fields_) {
    if (field.number == number) messages.emplace_back(field.bytes);
  }
  return messages;
}

std::map<std::string, std::string> WireMessage::get_string_map(int number) const {
  std::map<std::string, std::string> entries;
  for (const WireMessage& entry : get_messages(number)) entries[entry.get_string(1)] = entry.get_string(2);
  return entries;
}

}  // namespace tenon::connect
