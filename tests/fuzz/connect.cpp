#include "connect/translator.hpp"

namespace {

/// Returns true if `message` could make the server read a file, run a query or start a worker.
bool has_side_effects(const google::protobuf::Message& message) {
  static const std::set<std::string_view> kKinds{
      "Read", "SQL", "ExpressionString", "Catalog", "Parse", "Range", "CommonInlineUserDefinedFunction"};
  if (kKinds.contains(message.GetDescriptor()->name())) return true;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  return std::ranges::any_of(fields, [&](const google::protobuf::FieldDescriptor* field) {
    if (!field->message_type()) return false;
    if (!field->is_repeated()) return has_side_effects(reflection.GetMessage(message, field));
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      if (has_side_effects(reflection.GetRepeatedMessage(message, field, i))) return true;
    }
    return false;
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tenon;
  static connect::ClientSession session("fuzz", make_python_host());
  spark::connect::Relation relation;
  if (!relation.ParseFromArray(data, static_cast<int>(size)) || has_side_effects(relation)) return -1;
  try {
    connect::PlanTranslator(session).translate_dataframe(relation).explainString();
  } catch (const std::exception&) {
    // The server returns any exception to the client as an error.
    return 0;
  }
  return 0;
}
