#pragma once

#include "formats/file_format.hpp"

// The writer of the formats with one record per line.
namespace tenon {

/// Receives consecutive parts of an encoder's text.
using TextConsumer = absl::FunctionRef<void(std::string_view)>;
/// Called concurrently.
using LineEncoder = std::function<void(const Batch&, TextConsumer)>;

/// Returns a writer that formats each batch with `encode`, and compresses the text if `options` name a codec.
std::unique_ptr<OrderedWriter> create_line_writer(std::string header, LineEncoder encode, const Options& options,
                                                  const Settings& settings, ByteSink sink);
std::string get_text_file_suffix(std::string_view extension, const Options& options);

/// Calls `append_row(text, row)` for each row below `row_count`, and passes on the text often enough that the string,
/// which the memory limit does not count, stays small.
template <class AppendRow>
void encode_lines(std::size_t row_count, TextConsumer consume, AppendRow append_row) {
  constexpr std::size_t kFlushBytes = 16 << 10;
  std::string text;
  for (std::size_t row = 0; row < row_count; ++row) {
    append_row(text, row);
    if (text.size() < kFlushBytes) continue;
    consume(text);
    text.clear();
  }
  consume(text);
}

}  // namespace tenon
