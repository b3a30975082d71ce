#pragma once

#include <grpcpp/support/status.h>
#include <exception>
#include "common/lru_cache.hpp"
#include "common/redaction.hpp"
#include "connect/protocol.hpp"
#include "tenon/error.hpp"

namespace tenon::connect {

using ErrorDetails = proto::FetchErrorDetailsResponse::Error;
/// By error id: what a status could not hold, until the client asks for it with FetchErrorDetails.
using ErrorDetailsCache = LruCache<const ErrorDetails>;

/// Returns the whole message of `error`, its parameters and its query context, without secrets.
ErrorDetails get_error_details(const Error& error, const Redactor& redactor);

/// Converts `error` to a status with the names of Spark's Java exception classes, from which clients build an
/// exception.
grpc::Status to_grpc_status(const std::exception_ptr& error, bool is_java_client, ErrorDetailsCache& details_cache);

/// Throws `error` without the secrets that `redactor` finds.
[[noreturn]] void throw_redacted_error(const Error& error, const Redactor& redactor);

}  // namespace tenon::connect
