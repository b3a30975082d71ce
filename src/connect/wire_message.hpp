#pragma once

#include <google/protobuf/message.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::connect {

/// Reads a protobuf message by its field numbers, for a plugin whose message classes are not generated. It references
/// the serialized bytes. As in proto3, an absent field has the zero value.
class WireMessage {
 public:
  /// Throws if `bytes` are malformed.
  explicit WireMessage(std::string_view bytes);

  bool has_field(int number) const;
  /// Returns the number of the last field, which for a message that is one `oneof` is the member that is set.
  int get_last_field_number() const { return fields_.empty() ? 0 : fields_.back().number; }

  /// For a varint: an integer, a bool or an enum.
  std::int64_t get_integer(int number) const;
  double get_double(int number) const;
  std::string get_string(int number) const { return std::string(get_field(number).bytes); }
  WireMessage get_message(int number) const { return WireMessage(get_field(number).bytes); }
  /// Parses the field as a message of a generated class.
  void parse_message(int number, google::protobuf::Message& message) const;

  std::vector<std::string> get_strings(int number) const;
  std::vector<WireMessage> get_messages(int number) const;
  std::map<std::string, std::string> get_string_map(int number) const;

 private:
  struct Field {
    int number = 0;
    std::uint64_t bits = 0;
    std::string_view bytes{};
  };

  Field get_field(int number) const;

  std::vector<Field> fields_;
};

}  // namespace tenon::connect
