#include "connect/protocol.hpp"
#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/text_format.h>
#include <algorithm>
#include "common/errors.hpp"
#include "common/spark_version.hpp"
#include "connect/call_names.hpp"
#include "plan/plan.hpp"

namespace tenon::connect {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

class FingerprintBuilder {
 public:
  FingerprintBuilder(bool includes_plan_ids, FingerprintCache* cache)
      : includes_plan_ids_(includes_plan_ids), cache_(cache) {}

  std::uint64_t hash_message(const Message& message) {
    check_stack_depth();
    const bool is_cacheable = cache_ && message.GetDescriptor() == proto::Relation::descriptor();
    if (is_cacheable && cache_->contains(&message)) return cache_->at(&message);
    std::vector<const FieldDescriptor*> fields;
    message.GetReflection()->ListFields(message, &fields);
    std::uint64_t hash = 0;
    for (const FieldDescriptor* field : fields) {
      if (field->name() == "origin") continue;
      std::vector<std::uint64_t> values;
      for (int i = 0; field->is_repeated() && i < message.GetReflection()->FieldSize(message, field); ++i)
        values.push_back(hash_field(message, *field, i));
      if (!field->is_repeated()) values.push_back(hash_field(message, *field, -1));
      if (field->is_map()) std::ranges::sort(values);
      hash = absl::HashOf(hash, field->number(), values);
    }
    if (is_cacheable) cache_->emplace(&message, hash);
    return hash;
  }

 private:
  std::uint64_t hash_field(const Message& message, const FieldDescriptor& field, int index) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    if (field.cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE)
      return hash_message(index < 0 ? reflection.GetMessage(message, &field)
                                    : reflection.GetRepeatedMessage(message, &field, index));
    std::string text;
    if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING && index < 0)
      return absl::HashOf(reflection.GetStringReference(message, &field, &text));
    google::protobuf::TextFormat::PrintFieldValueToString(message, &field, index, &text);
    return field.name() == "plan_id" && !includes_plan_ids_
               ? canonical_plan_ids_.try_emplace(text, canonical_plan_ids_.size()).first->second
               : absl::HashOf(text);
  }

  bool includes_plan_ids_;
  FingerprintCache* cache_;
  absl::flat_hash_map<std::string, std::uint64_t> canonical_plan_ids_;
};

}  // namespace

void throw_unsupported(std::string_view feature) {
  throw_error("UNSUPPORTED_FEATURE.SPARK_CONNECT", "Tenon does not support {}.", feature);
}

void throw_unsupported(const Message& message, std::string_view oneof) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const std::string_view kind = message.GetDescriptor()->name();
  if (const FieldDescriptor* field =
          reflection.GetOneofFieldDescriptor(message, message.GetDescriptor()->FindOneofByName(oneof)))
    throw_unsupported(field->name() == "extension" ? "the calls of a Spark Connect plugin"
                                                   : "`" + get_call_name(message, *field) + "`");
  const google::protobuf::UnknownFieldSet& unknown_fields = reflection.GetUnknownFields(message);
  if (unknown_fields.empty()) throw_error("CONNECT_INVALID_PLAN", "The request has an empty {}.", kind);
  throw_unsupported(
      fmt::format("{} number {}, which is newer than Spark {}", kind, unknown_fields.field(0).number(), kSparkVersion));
}

void parse_nested_message(Message& message, google::protobuf::io::ZeroCopyInputStream& bytes) {
  google::protobuf::io::CodedInputStream input(&bytes);
  // Each plan node is two nested messages.
  input.SetRecursionLimit(2 * kMaxDepth);
  if (!message.ParseFromCodedStream(&input))
    throw_error("CONNECT_INVALID_PLAN", "The request is malformed, or its plan is more than {} steps deep.", kMaxDepth);
}

std::uint64_t compute_fingerprint(const Message& message, bool includes_plan_ids, FingerprintCache* cache) {
  return FingerprintBuilder(includes_plan_ids, cache).hash_message(message);
}

}  // namespace tenon::connect
