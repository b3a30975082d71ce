#pragma once

#include "formats/csv/layout.hpp"
#include "formats/csv/locale_detection.hpp"
#include "formats/csv/tokenizer.hpp"
#include "formats/csv/value_converter.hpp"
#include "formats/line_files.hpp"

namespace tenon {

class CsvVariantConverter;

/// As in Spark, an empty name is _c and its position, and names that repeat get their positions.
std::vector<std::string> make_column_names(const std::vector<std::string>& first_record, const CsvDialect& dialect,
                                           const Settings& settings);

class CsvFile : public FileReader {
 public:
  /// Receives the records of one block, and returns false if no more are needed.
  using BlockVisitor = absl::FunctionRef<bool(CsvTokenizer&)>;

  CsvFile(const std::filesystem::path& path, const Options& options, const Settings& settings);

  std::vector<std::string> get_column_names() const override { return layout_.first_record; }
  double estimate_row_count() const override { return estimate_record_count(file_); }
  std::vector<ReadTask> plan_read_tasks(const StructType& schema, const ScanRequest& request) const override;

  /// Returns the column names, made unique.
  const std::vector<std::string>& get_names() const { return names_; }
  std::optional<std::size_t> find_column(const std::string& name, const Settings& settings) const;
  std::size_t get_byte_count() const { return file_.size(); }
  const CsvLayout& get_layout() const { return layout_; }
  const CsvValueConverter& get_converter() const { return converter_; }
  /// Returns the locale format of each column. The first call may read the whole file.
  const std::vector<ColumnLocale>& get_column_locales(const Settings& settings) const;
  /// Returns up to a few hundred of the first rows, with every column.
  Batch read_sample(const Settings& settings) const;
  /// Calls `visit` for the blocks, on all threads.
  void visit_blocks(const Settings& settings, BlockVisitor visit) const;
  /// Returns how many records to tokenize at once, if `field_count` fields of each are requested.
  static std::size_t get_batch_rows(std::size_t field_count, const Settings& settings);

 private:
  struct ScanSpec;

  ScanSpec plan_scan(const StructType& schema, const ScanRequest& request) const;
  ScanSpec plan_single_variant_scan(const StructType& schema, const ScanRequest& request) const;
  void check_header(const std::vector<std::string>& names, const ScanSpec& spec, const Settings& settings) const;
  /// The first call may read the whole file.
  std::shared_ptr<const TextBlocks> get_blocks(const Settings& settings) const;
  std::vector<LocaleCandidates> collect_locale_candidates(const Settings& settings) const;
  void read(const ScanSpec& spec, std::size_t begin, std::size_t end, BatchConsumer consume) const;
  void read_chunk(const ScanSpec& spec, const PaddedBytes& chunk, std::size_t begin, BatchConsumer consume) const;
  Batch convert(const ScanSpec& spec, const CsvRecords& records, CsvVariantConverter& variant_converter,
                absl::FunctionRef<void(std::size_t, std::string_view)> throw_row_error) const;

  Options options_;
  InputFile file_;
  CsvDialect dialect_;
  CsvValueConverter converter_;
  ParseMode mode_;
  CsvLayout layout_;
  std::vector<std::string> names_;
  TextBlockCache blocks_;
  mutable std::mutex column_locales_mutex_;
  mutable std::vector<ColumnLocale> column_locales_;
};

}  // namespace tenon
