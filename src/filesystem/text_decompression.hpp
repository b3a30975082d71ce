#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <filesystem>
#include <functional>

// The codecs of CSV, JSON and text input. They have the names that Spark's `compression` option has.
namespace tenon {

/// Returns "gzip" for a name that ends in .gz, and so on, or an empty string for no compression.
std::string_view get_compression_from_extension(const std::filesystem::path& path);
/// As get_compression_from_extension, but falls back to the magic bytes of `file`.
std::string_view detect_compression(const std::filesystem::path& path, arrow::io::RandomAccessFile& file);

/// Returns the next block of a stream, or an empty buffer at its end.
using BlockReader = std::function<std::shared_ptr<arrow::Buffer>()>;

/// The reader throws if the file is truncated or corrupt. With no `compression`, it returns the file's bytes.
BlockReader open_decompressor(const std::shared_ptr<arrow::io::RandomAccessFile>& file, std::string_view compression);

}  // namespace tenon
