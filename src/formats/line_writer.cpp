#include "formats/line_writer.hpp"

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "filesystem/text_compression.hpp"
#include "formats/bounded_batches.hpp"
#include "formats/line_files.hpp"
#include "runtime/memory_reservation.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {
namespace {

/// A write of about 1 MB costs half as much for each byte as a write of one batch.
constexpr std::size_t kBatchesPerChunk = 8;

std::string get_codec_name(const Options& options) {
  return options.get_string("compression").value_or(options.get_string("codec").value_or(""));
}

/// Text in a Buffer that grows.
class TextBuilder {
 public:
  explicit TextBuilder(std::size_t capacity) : buffer_(capacity) {}

  void append(std::string_view text) {
    if (size_ + text.size() > buffer_.size()) {
      const TypedBuffer<char> larger(std::max(size_ + text.size(), 2 * size_));
      std::copy_n(buffer_.data(), size_, larger.data());
      buffer_ = larger;
    }
    std::ranges::copy(text, buffer_.data() + size_);
    size_ += text.size();
  }

  PaddedBytes finish() const { return {.bytes = {buffer_.data(), size_}, .buffer = buffer_.buffer()}; }

 private:
  TypedBuffer<char> buffer_;
  std::size_t size_ = 0;
};

class LineWriter : public OrderedWriter {
 public:
  LineWriter(std::string header, LineEncoder encode, std::string codec_name, const Settings& settings, ByteSink sink)
      : header_(std::move(header)),
        encode_(std::move(encode)),
        codec_name_(std::move(codec_name)),
        chunk_row_count_(kBatchesPerChunk * settings.batch_rows),
        max_slice_bytes_(get_max_batch_bytes(settings)),
        sink_(std::move(sink)) {}

  std::size_t get_chunk_row_count() const override { return chunk_row_count_; }

  Commit encode(std::vector<Batch> chunk) override {
    std::size_t estimated_size = 0;
    for (const Batch& batch : chunk) estimated_size += estimate_byte_size(batch);
    TextBuilder text(estimated_size);
    for (Batch& batch : chunk) {
      consume_in_sized_slices(std::move(batch), max_slice_bytes_, [&](const Batch& slice) {
        encode_(slice, [&](std::string_view lines) { text.append(lines); });
        return true;
      });
    }
    return [this, output = compress(text.finish())] {
      finish();
      sink_({{output.bytes}});
      return true;
    };
  }

  /// The header is deferred until the first rows, so that a query that fails at its start prints nothing.
  void finish() override {
    if (std::exchange(has_written_header_, true)) return;
    TextBuilder header(header_.size());
    header.append(header_);
    sink_({{compress(header.finish()).bytes}});
  }

 private:
  PaddedBytes compress(const PaddedBytes& text) const {
    return get_text_codec_suffix(codec_name_).empty() ? text : compress_text_block(text.bytes, codec_name_);
  }

  std::string header_;
  LineEncoder encode_;
  std::string codec_name_;
  std::size_t chunk_row_count_;
  std::size_t max_slice_bytes_;
  ByteSink sink_;
  bool has_written_header_ = false;
};

}  // namespace

std::unique_ptr<OrderedWriter> create_line_writer(std::string header, LineEncoder encode, const Options& options,
                                                  const Settings& settings, ByteSink sink) {
  if (const std::string encoding = to_ascii_lower(get_encoding(options));
      !encoding.empty() && encoding != "utf-8" && encoding != "utf8") {
    throw_error("UNSUPPORTED_FEATURE.OPTION", "Text is written in UTF-8. The `encoding` '{}' is not supported.",
                truncate_for_message(get_encoding(options)));
  }
  return std::make_unique<LineWriter>(std::move(header), std::move(encode), get_codec_name(options), settings,
                                      std::move(sink));
}

std::string get_text_file_suffix(std::string_view extension, const Options& options) {
  return std::string(extension).append(get_text_codec_suffix(get_codec_name(options)));
}

}  // namespace tenon
