#include "formats/line_files.hpp"

#include "common/simd_dispatch.hpp"

namespace tenon {

std::string get_encoding(const Options& options) {
  return options.get_string("encoding").value_or(options.get_string("charset").value_or(""));
}

InputFile open_text_file(const std::filesystem::path& path, const Options& options, const Settings& settings) {
  return {path, get_encoding(options), settings};
}

double estimate_record_count(const InputFile& file, char marker) {
  const PaddedBytes sample = file.read(0, 1 << 16);
  const auto marker_count = run_vectorized([text = sample.bytes, marker] { return std::ranges::count(text, marker); });
  return static_cast<double>(marker_count + 1) * static_cast<double>(file.size()) /
         static_cast<double>(sample.bytes.size() + 1);
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  line = line.substr(0, line.find('\r'));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

LineSeparator::LineSeparator(const Options& options) : separator_(options.get_string("lineSep")) {
  if (separator_ == "") options.throw_invalid_value("lineSep", "at least one character");
}

TextBlocks LineSeparator::find_blocks(const InputFile& file, const BlockGrid& grid, const Settings& settings) const {
  if (!separator_) return find_line_blocks(file, grid, {.find = find_line_end}, settings);
  const std::size_t length = separator_->size();
  const auto find_separator_end = [&](std::string_view text) {
    for (std::size_t found = text.find(*separator_, length - 1); found != std::string_view::npos;
         found = text.find(*separator_, found + 1)) {
      // In `|||`, which `||` is the separator depends on where the run starts.
      const bool overlaps_earlier_match = text.find(*separator_, found + 1 - length) < found;
      if (!overlaps_earlier_match) return found + length;
    }
    return std::string_view::npos;
  };
  return find_line_blocks(file, grid, {.find = find_separator_end, .context_size = 2 * length}, settings);
}

std::string_view LineSeparator::take_line(std::string_view& text) const {
  if (!separator_) return tenon::take_line(text);
  const std::string_view line = text.substr(0, text.find(*separator_));
  text.remove_prefix(std::min(text.size(), line.size() + separator_->size()));
  return line;
}

}  // namespace tenon
