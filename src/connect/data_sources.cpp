#include "connect/data_sources.hpp"

#include "commands/run_query.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connect/translator.hpp"
#include "formats/file_format.hpp"

namespace tenon::connect {

void register_data_source(const proto::CommonInlineUserDefinedDataSource& source, ClientSession& session) {
  if (!source.has_python_data_source()) throw_unsupported(source, "data_source");
  if (find_format_by_name(source.name())) {
    throw_parameterized_error("DATA_SOURCE_ALREADY_EXISTS",
                              "A data source cannot be named {provider}, which is a built-in format.",
                              {{"provider", source.name()}});
  }
  const proto::PythonDataSource& python = source.python_data_source();
  session.data_sources.set(to_ascii_lower(source.name()),
                           {source.name(), make_python_code(session, python.command(), python.python_ver())});
}

TableProviderPtr open_data_source(const ReadRequest& request, const ClientSession& session) {
  const std::optional<PythonDataSource> source = session.data_sources.find(to_ascii_lower(request.format));
  if (!source) return nullptr;
  Options options = request.options;
  if (request.paths.size() == 1) options.set("path", request.paths[0]);
  if (request.paths.size() > 1) options.set("paths", to_json_string_array(request.paths));
  return source->open_table(options, request.schema, session.state->get_settings());
}

bool write_to_data_source(const proto::WriteOperation& message, const DataFrame& input, const ClientSession& session) {
  const std::optional<PythonDataSource> source = session.data_sources.find(to_ascii_lower(message.source()));
  if (!source) return false;
  const bool overwrites = message.mode() == proto::WriteOperation::SAVE_MODE_OVERWRITE;
  if (!overwrites && message.mode() != proto::WriteOperation::SAVE_MODE_APPEND) {
    throw_error("UNSUPPORTED_DATA_SOURCE_SAVE_MODE",
                "The data source {} can be written only in the mode \"append\" or \"overwrite\".",
                quote_identifier(message.source()));
  }
  if (!message.partitioning_columns().empty()) throw_unsupported("partitionBy for a Python data source");
  if (message.has_table() || message.has_bucket_by() || message.with_schema_evolution())
    throw_unsupported("a table, buckets or schema evolution for a Python data source");
  Options options({message.options().begin(), message.options().end()});
  if (message.has_path()) options.set("path", message.path());
  const Settings settings = session.state->get_settings();
  source->write(input.state()->get_query(), options, overwrites, settings,
                [&](const Query& query, OrderedWriter& writer) { write_result(query, writer, settings); });
  return true;
}

}  // namespace tenon::connect
