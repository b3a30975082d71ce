#include "formats/csv/dialect.hpp"

#include <absl/strings/str_replace.h>
#include "common/strings.hpp"
#include "formats/text_blocks.hpp"

namespace tenon {

namespace {

std::string get_delimiter(const Options& options) {
  return absl::StrReplaceAll(
      options.get_string("sep").value_or(options.get_string("delimiter").value_or(",")),
      {{"\\t", "\t"}, {"\\b", "\b"}, {"\\f", "\f"}, {"\\\"", "\""}, {"\\'", "'"}, {"\\\\", "\\"}});
}

}  // namespace

CsvDialect::CsvDialect(const Options& options, bool is_writing)
    : is_lossless(options.get_bool(kLosslessDefaultsOption, false)),
      delimiter(get_delimiter(options)),
      quote(options.get_char("quote", '"')),
      escape(options.get_char("escape", is_lossless ? '"' : '\\')),
      comment(options.get_char("comment", '\0')),
      has_header(options.get_bool("header", is_lossless)),
      is_multi_line(options.get_bool("multiLine", is_lossless)),
      trims_leading(options.get_bool("ignoreLeadingWhiteSpace", is_writing && !is_lossless)),
      trims_trailing(options.get_bool("ignoreTrailingWhiteSpace", is_writing && !is_lossless)),
      null_value(options.get_string("nullValue").value_or("")),
      empty_value(options.get_string("emptyValue")
                      .value_or(is_writing ? std::string(2, is_lossless && quote ? quote : '"') : "")),
      skips_whitespace_lines(is_lossless || !is_multi_line || trims_leading) {
  if (delimiter.empty() || delimiter.find_first_of("\r\n") != std::string::npos || delimiter[0] == quote)
    options.throw_invalid_value("sep", "one or more characters, with no line break or quote");
  const std::string escape_of_escape = options.get_string("charToEscapeQuoteEscaping").value_or("");
  if (!escape_of_escape.empty() && escape_of_escape != std::string(1, escape))
    options.validate({{{"charToEscapeQuoteEscaping", ConfigType::String, ConfigSupport::Refused}}});
  const std::optional<std::string> line_separator = options.get_string("lineSep");
  if (is_writing || !line_separator) return;
  if (line_separator == "\n") {
    carriage_return = CarriageReturn::IsData;
  } else if (line_separator == "\r\n") {
    carriage_return = CarriageReturn::EndsLineBeforeLineFeed;
  } else if (line_separator == "\r") {
    line_feed_is_data = true;
  } else {
    options.validate({{{"lineSep", ConfigType::String, ConfigSupport::Refused}}});
  }
}

std::size_t CsvDialect::find_line_end(std::string_view text, std::size_t offset) const {
  constexpr std::size_t kNotFound = std::string_view::npos;
  if (carriage_return == CarriageReturn::EndsLine && !line_feed_is_data) {
    const std::size_t length = tenon::find_line_end(text.substr(offset));
    return length == kNotFound ? kNotFound : offset + length;
  }
  const std::size_t found = text.find(line_feed_is_data ? '\r' : '\n', offset);
  return found == kNotFound ? kNotFound : found + 1;
}

void CsvDialect::detect_line_separator(std::string_view first_line_end) {
  const std::string_view line_break =
      first_line_end.substr(std::min(first_line_end.find_first_of("\r\n"), first_line_end.size()));
  normalizes_line_breaks = true;
  if (line_break.starts_with("\r\n")) {
    carriage_return = CarriageReturn::EndsLineBeforeLineFeed;
  } else if (!line_break.starts_with('\r')) {
    carriage_return = CarriageReturn::IsData;
  }
}

char detect_delimiter(std::string_view start_of_file) {
  // The score is the number of lines with the same field count, then that count. This tolerates titles and ragged rows.
  constexpr std::size_t kMaxLines = 50;
  std::pair<std::size_t, std::size_t> best_score{0, 0};
  char best_delimiter = ',';
  for (const char candidate : {',', ';', '\t', '|'}) {
    std::map<std::size_t, std::size_t> line_counts;
    std::size_t line_count = 0;
    std::size_t delimiter_count = 0;
    bool is_quoted = false;
    char previous = '\n';
    for (std::size_t i = 0; i <= start_of_file.size() && line_count < kMaxLines; ++i) {
      const char c = i < start_of_file.size() ? start_of_file[i] : '\n';
      is_quoted ^= c == '"';
      delimiter_count += !is_quoted && c == candidate;
      const auto ends_line = [](char end) { return end == '\n' || end == '\r'; };
      if (ends_line(std::exchange(previous, c)) || !ends_line(c) || (is_quoted && i < start_of_file.size())) continue;
      ++line_count;
      ++line_counts[std::exchange(delimiter_count, 0)];
    }
    const std::size_t undelimited_line_count = line_counts[0];
    for (const auto& [delimiters_per_line, matching_line_count] : line_counts) {
      // A `|` or a `;` in some values of a single column is not a delimiter.
      const bool is_plausible =
          delimiters_per_line > 0 &&
          (undelimited_line_count * 2 <= line_count ||
           (undelimited_line_count <= 6 && matching_line_count + undelimited_line_count == line_count &&
            matching_line_count > 1));
      if (!is_plausible || std::pair(matching_line_count, delimiters_per_line) <= best_score) continue;
      best_score = {matching_line_count, delimiters_per_line};
      best_delimiter = candidate;
    }
  }
  return best_delimiter;
}

}  // namespace tenon
