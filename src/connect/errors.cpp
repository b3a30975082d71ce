#include "connect/errors.hpp"
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rpc_status.pb.h>
#include <algorithm>
#include "common/error_classes.hpp"
#include "common/error_origin.hpp"
#include "common/strings.hpp"
#include "common/utf8_repair.hpp"
#include "connect/exception_classes.hpp"
#include "formats/json/json_writer.hpp"
#include "tenon/error.hpp"

namespace tenon::connect {
namespace {

/// The status is sent in a header, which clients limit to 8 KiB. It has the message twice, and its parameters.
constexpr std::size_t kMaxMessageBytes = 1500;

/// Removes the middle of a `text` that is longer than `max_bytes`. The result is valid UTF-8.
std::string shorten_for_header(std::string text, std::size_t max_bytes) {
  if (text.size() > max_bytes) text.replace(max_bytes / 4, text.size() - max_bytes, " ... ");
  return replace_invalid_utf8(text);
}

/// Returns null if `error` has no query context.
const Origin* find_reported_origin(const Error& error) {
  const auto* located = dynamic_cast<const ErrorWithOrigin*>(&error);
  return located && has_query_context(error) ? located->origin().get() : nullptr;
}

proto::FetchErrorDetailsResponse::QueryContext make_query_context(const Origin& origin) {
  using QueryContext = proto::FetchErrorDetailsResponse::QueryContext;
  const std::string fragment = replace_invalid_utf8(origin.fragment);
  QueryContext context;
  context.set_fragment(fragment);
  if (origin.kind == Origin::Kind::Sql) {
    context.set_context_type(QueryContext::SQL);
    context.set_stop_index(static_cast<std::int32_t>(count_characters(fragment)) - 1);
    context.set_summary(fmt::format("== SQL ==\n{}\n", fragment));
  } else {
    context.set_context_type(QueryContext::DATAFRAME);
    context.set_call_site(replace_invalid_utf8(origin.call_site));
    context.set_summary(fmt::format("== DataFrame ==\n\"{}\" was called from\n{}\n", fragment, context.call_site()));
  }
  return context;
}

std::string format_as_json(const Error::Parameters& parameters) {
  constexpr std::size_t kMinValueBytes = 100;
  std::size_t remaining_bytes = kMaxMessageBytes;
  std::string json = "{";
  for (const auto& [name, value] : parameters) {
    json += fmt::format("{}\"{}\":", json.size() == 1 ? "" : ",", name);
    const std::string shortened_value = shorten_for_header(value, remaining_bytes);
    remaining_bytes = std::max(remaining_bytes - std::min(remaining_bytes, shortened_value.size()), kMinValueBytes);
    append_json_string(json, shortened_value);
  }
  return json + "}";
}

/// Spark's Java client formats most messages itself, and fails unless it gets exactly the parameters of its template.
/// The first parameter carries the whole message, whose hints the template would lose.
Error::Parameters get_template_parameters(const ErrorClass& error_class, const Error& error) {
  const std::vector<std::string> names = absl::StrSplit(error_class.parameters, ' ', absl::SkipEmpty());
  Error::Parameters parameters;
  for (const std::string& name : names)
    parameters.emplace_back(name, parameters.empty() ? fmt::format("{{{}}}", error.what()) : "...");
  return parameters;
}

ErrorDetails make_error_details(const Error& error) {
  ErrorDetails details;
  for (const std::string& name : get_exception_classes(error)) details.add_error_type_hierarchy(name);
  std::string message = replace_invalid_utf8(error.what());
  auto& throwable = *details.mutable_spark_throwable();
  throwable.set_error_class(error.condition());
  throwable.set_sql_state(error.sqlState());
  for (const auto& [name, value] : error.parameters())
    (*throwable.mutable_message_parameters())[name] = replace_invalid_utf8(value);
  if (const Origin* origin = find_reported_origin(error)) {
    const auto& context = *throwable.add_query_contexts() = make_query_context(*origin);
    if (origin->kind == Origin::Kind::DataFrame) message += "\n" + context.summary();
  }
  details.set_message(message);
  return details;
}

/// Returns the error id.
std::string store_details(const Error& error, ErrorDetailsCache& details_cache) {
  constexpr std::size_t kMaxCachedBytes = 16 << 20;
  const std::string error_id = generate_uuid();
  const auto details = std::make_shared<const ErrorDetails>(make_error_details(error));
  details_cache.insert(error_id, details, details->SpaceUsedLong(), kMaxCachedBytes);
  return error_id;
}

grpc::Status to_grpc_status(const Error& error, bool is_java_client, ErrorDetailsCache& details_cache) {
  const std::string message = shorten_for_header(error.what(), kMaxMessageBytes);
  const std::vector<std::string> classes = get_exception_classes(error);
  google::rpc::ErrorInfo info;
  info.set_reason(classes[0]);
  info.set_domain("org.apache.spark");
  auto& metadata = *info.mutable_metadata();
  metadata["classes"] = fmt::format("{}", classes);
  if (!is_java_client) {
    metadata["errorClass"] = error.condition();
    metadata["messageParameters"] = format_as_json(error.parameters());
    if (message != error.what() || find_reported_origin(error))
      metadata["errorId"] = store_details(error, details_cache);
  } else if (const ErrorClass* error_class = find_error_class(error.condition());
             error_class && !error_class->name.starts_with("DELTA_")) {
    // A JVM client formats the message from Spark's templates, which lack Delta's.
    metadata["errorClass"] = error_class->name;
    metadata["messageParameters"] = format_as_json(get_template_parameters(*error_class, error));
  }
  metadata["sqlState"] = error.sqlState();

  google::rpc::Status status;
  status.set_code(grpc::StatusCode::INTERNAL);
  status.set_message(message);
  (void)status.add_details()->PackFrom(info);
  return {grpc::StatusCode::INTERNAL, message, status.SerializeAsString()};
}

}  // namespace

ErrorDetails get_error_details(const Error& error, const Redactor& redactor) try {
  throw_redacted_error(error, redactor);
} catch (const Error& redacted) {
  return make_error_details(redacted);
}

void throw_redacted_error(const Error& error, const Redactor& redactor) {
  Error::Parameters parameters = error.parameters();
  for (auto& [name, value] : parameters) value = redactor.redact_text(value);
  Error redacted(error.condition(), redactor.redact_text(error.message()), std::move(parameters));
  const Origin* origin = find_reported_origin(error);
  if (!origin) throw std::move(redacted);
  throw ErrorWithOrigin(
      std::move(redacted),
      std::make_shared<const Origin>(origin->kind, redactor.redact_sql(origin->fragment), origin->call_site));
}

grpc::Status to_grpc_status(const std::exception_ptr& error, bool is_java_client, ErrorDetailsCache& details_cache) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& engine_error) {
    return to_grpc_status(engine_error, is_java_client, details_cache);
  } catch (const std::exception& other_error) {
    return to_grpc_status(Error("INTERNAL_ERROR", other_error.what()), is_java_client, details_cache);
  }
}

}  // namespace tenon::connect
