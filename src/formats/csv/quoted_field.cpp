#include "formats/csv/quoted_field.hpp"

namespace tenon {
namespace {

using enum QuotedField::Ending;

/// Returns the first character from `position` on that is not plain content.
const char* skip_plain_content(const char* position, const char* end, const CsvDialect& dialect) {
  const char quote = dialect.quote;
  const char escape = dialect.escape ? dialect.escape : quote;
  while (position != end && *position != quote && *position != escape && *position != '\n' && *position != '\r')
    ++position;
  return position;
}

}  // namespace

QuotedField scan_quoted_field(const char* start, const char* end, const CsvDialect& dialect, std::string& buffer) {
  const char* position = skip_plain_content(start + 1, end, dialect);
  if (position != end && *position == dialect.quote && is_field_end(position + 1, end, dialect))
    return {Closed, {start + 1, position}, position + 1};

  const auto is_input_end = [&](const char* cursor) {
    return cursor == end || (!dialect.is_multi_line && dialect.is_line_end(cursor, end));
  };
  // Spark reads a lone quote at the end of the input as itself.
  if (is_input_end(start + 1)) return {Unclosed, {start, 1}, start + 1};
  buffer.assign(start + 1, position);
  while (!is_input_end(position)) {
    const char c = *position++;
    const char next = is_input_end(position) ? '\0' : *position;
    if (c == dialect.escape && next != '\0' && (next == dialect.quote || next == dialect.escape)) {
      buffer += *position++;
    } else if (c == dialect.quote && next != dialect.quote) {
      // With another escape character, each quote of a run but the last is content.
      const char* const closing_quote = position - 1;
      while (is_padding(position, end, dialect)) ++position;
      return {is_field_end(position, end, dialect) ? Closed : StrayQuote, buffer, position, closing_quote};
    } else if (c == '\r' && dialect.normalizes_line_breaks && dialect.is_line_end(position - 1, end)) {
      if (dialect.carriage_return == CarriageReturn::EndsLine) buffer += '\n';
    } else if (c != dialect.escape || !is_input_end(position)) {
      buffer += c;
    }
    const char* const plain_end = skip_plain_content(position, end, dialect);
    buffer.append(position, plain_end);
    position = plain_end;
  }
  return {Unclosed, buffer, position};
}

}  // namespace tenon
