#pragma once

#include <absl/container/flat_hash_map.h>
#include <spark/connect/base.pb.h>
#include <string>
#include <string_view>
#include <vector>

#include "common/uuid.hpp"

namespace tenon::connect {

namespace proto = ::spark::connect;

[[noreturn]] void throw_unsupported(std::string_view feature);

/// Throws an error that names the member of `oneof` that is set in `message`.
[[noreturn]] void throw_unsupported(const google::protobuf::Message& message, std::string_view oneof);

/// Allows much deeper nesting than protobuf does by default.
void parse_nested_message(google::protobuf::Message& message, google::protobuf::io::ZeroCopyInputStream& bytes);

/// The fingerprints of the relations of one request.
using FingerprintCache = absl::flat_hash_map<const google::protobuf::Message*, std::uint64_t>;
/// Equal for equal messages. Unless `includes_plan_ids`, also for messages that differ only in plan id numbering.
std::uint64_t compute_fingerprint(const google::protobuf::Message& message, bool includes_plan_ids,
                                  FingerprintCache* cache = nullptr);

inline std::vector<std::string> to_strings(const google::protobuf::RepeatedPtrField<std::string>& field) {
  return {field.begin(), field.end()};
}

}  // namespace tenon::connect
