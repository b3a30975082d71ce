#include "formats/csv/csv_writer.hpp"

#include "common/errors.hpp"
#include "formats/csv/csv_options.hpp"
#include "formats/csv/encoder.hpp"
#include "formats/line_writer.hpp"

namespace tenon {

std::unique_ptr<OrderedWriter> make_csv_writer(const StructType& schema, const Options& options,
                                               const Settings& settings, ByteSink sink) {
  const CsvEncoder encoder(resolve_csv_options(options, settings), settings);
  Batch names{1};
  for (const StructField& field : schema.fields) {
    if ((is_nested(field.dataType) || field.dataType == TypeId::Variant) && !encoder.dialect().is_lossless) {
      throw_error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "CSV cannot hold the column {} of the type \"{}\".",
                  quote_identifier(field.name), field.dataType.sql());
    }
    names.columns.push_back(Vector::make_string_scalar(StringType, field.name));
  }
  std::string header;
  if (encoder.dialect().has_header) header = encoder.encode(names).bytes;
  return create_line_writer(
      std::move(header), [encoder](const Batch& batch, TextConsumer consume) { consume(encoder.encode(batch).bytes); },
      options, settings, std::move(sink));
}

}  // namespace tenon
