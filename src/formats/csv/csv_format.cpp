#include "formats/csv/csv_file.hpp"
#include "formats/csv/csv_schema.hpp"
#include "formats/csv/csv_writer.hpp"
#include "formats/line_writer.hpp"

namespace tenon {

const FileFormat kCsvFormat{
    "csv",
    [](const std::filesystem::path& path, const Options& options, const Settings& settings)
        -> std::unique_ptr<FileReader> { return std::make_unique<CsvFile>(path, options, settings); },
    infer_csv_schema,
    make_csv_writer,
    [](const Options& options) { return get_text_file_suffix(".csv", options); },
};

}  // namespace tenon
