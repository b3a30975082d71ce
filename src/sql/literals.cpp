#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <cmath>

#include "sql/parser.hpp"
#include "vector/builder.hpp"
#include "vector/text/parse.hpp"
#include "vector/text/time_of_day.hpp"

namespace tenon::sql {
namespace {

ast::ExprPtr make_integer_literal(const DataType& type, int128 value) {
  VectorBuilder builder(type);
  builder.append_integer(value);
  return ast::make_literal(builder.finish());
}

template <class T>
ast::ExprPtr make_floating_literal(const DataType& type, std::string_view digits) {
  const auto value = parse_floating<T>(digits);
  return value && std::isfinite(*value) ? ast::make_literal(Vector::make_scalar(type, *value)) : nullptr;
}

/// Returns null if the number is out of the range of its type.
ast::ExprPtr make_number_literal(std::string_view digits, std::string_view suffix) {
  if (suffix == "F") return make_floating_literal<float>(FloatType, digits);
  if (suffix == "D" || (suffix.empty() && digits.find('E') != std::string_view::npos)) {
    return make_floating_literal<double>(DoubleType, digits);
  }
  const auto value = parse_integer(digits);
  if (suffix == "BD" || (suffix.empty() && !value)) {
    const auto number = DecimalText::parse(digits);
    const auto type = number ? number->infer_type() : std::nullopt;
    return type ? make_integer_literal(*type, number->to_unscaled(type->precision(), type->scale()).value_or(0))
                : nullptr;
  }
  if (!value) return nullptr;
  if (suffix == "Y") return std::in_range<std::int8_t>(*value) ? make_integer_literal(ByteType, *value) : nullptr;
  if (suffix == "S") return std::in_range<std::int16_t>(*value) ? make_integer_literal(ShortType, *value) : nullptr;
  return make_integer_literal(suffix.empty() && std::in_range<std::int32_t>(*value) ? IntegerType : LongType, *value);
}

std::size_t count_fraction_digits(std::string_view text) {
  const std::size_t point = text.find('.');
  return point == std::string_view::npos ? 0 : std::ranges::count_if(text.substr(point), is_digit);
}

ast::ExprPtr make_interval_literal(const ParsedInterval& interval) {
  const Interval& value = interval.value;
  if (interval.end_field <= IntervalField::Month) {
    return make_integer_literal(DataType::interval(interval.start_field, interval.end_field), value.months);
  }
  const auto micros = try_to_epoch_micros(value.days, value.micros);
  if (interval.start_field <= IntervalField::Month || !micros) return nullptr;
  return make_integer_literal(DataType::interval(interval.start_field, interval.end_field), *micros);
}

}  // namespace

ast::ExprPtr Parser::parse_number(bool is_negative) {
  const Token& token = advance();
  const std::size_t end = token.value.find_last_of("0123456789.") + 1;
  const std::string suffix = token.value.substr(end);
  if (auto constant = make_number_literal((is_negative ? "-" : "") + token.value.substr(0, end), suffix))
    return constant;
  if (suffix == "BD" || (suffix.empty() && token.value.find('E') == std::string::npos)) {
    throw_parse_error(token, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", "This number has more than 38 digits.");
  }
  throw_parse_error(token, "INVALID_NUMERIC_LITERAL_RANGE", "This number is outside the range of its type.");
}

ast::ExprPtr Parser::parse_typed_literal() {
  const Token& type = advance();
  const std::string text = parse_string_literal();
  const bool is_special = parse_special_datetime(trim_whitespace(text)).has_value();
  // The value of these literals depends on the clock and the session time zone, which the parser does not have.
  const auto defer_to_cast = [&](const DataType& target_type) {
    return ast::make_expr(ast::Cast{target_type}, {ast::make_literal(Vector::make_string_scalar(StringType, text))});
  };
  if (type.value == "DATE") {
    if (is_special) return defer_to_cast(DateType);
    if (const auto days = parse_date(trim_whitespace(text))) return make_integer_literal(DateType, *days);
  } else if (type.value == "TIMESTAMP" || type.value == "TIMESTAMP_LTZ") {
    const auto time = parse_timestamp(trim_whitespace(text));
    if (type.value == "TIMESTAMP" && get_timestamp_type() == TypeId::TimestampNtz) {
      if (is_special) return defer_to_cast(TimestampNTZType);
      if (time && time->has_date && !time->zone) return make_integer_literal(TimestampNTZType, time->local);
    }
    if (is_special || (time && !time->has_date)) return defer_to_cast(TimestampType);
    if (time)
      return ast::make_expr(ast::Literal{Vector::make_scalar(TimestampType, time->to_instant({})), !time->zone});
  } else if (type.value == "TIMESTAMP_NTZ") {
    if (is_special) return defer_to_cast(TimestampNTZType);
    if (const auto time = parse_timestamp(trim_whitespace(text)); time && time->has_date)
      return make_integer_literal(TimestampNTZType, time->local);
  } else if (type.value == "TIME") {
    const std::size_t precision = std::max<std::size_t>(count_fraction_digits(text), DataType::kDefaultTimePrecision);
    if (precision > kMaxTimePrecision)
      throw_parse_error(type, "INVALID_TIME_LITERAL_PRECISION", "A TIME literal has at most 9 fraction digits.");
    if (const auto nanos = parse_time_of_day(text))
      return make_integer_literal(DataType::time(static_cast<int>(precision)), *nanos);
  } else if (type.value == "X") {
    std::string bytes;
    if (absl::HexStringToBytes(text.size() % 2 ? "0" + text : text, &bytes)) {
      return ast::make_literal(Vector::make_string_scalar(BinaryType, bytes));
    }
  } else {
    throw_parse_error(type, "UNSUPPORTED_TYPED_LITERAL",
                      fmt::format("There are no literals of the type {}.", truncate_for_message(type.value)));
  }
  throw_parse_error(type, "INVALID_TYPED_LITERAL",
                    fmt::format("'{}' is not a valid {} literal.", truncate_for_message(text), type.value));
}

bool Parser::is_at_interval() const {
  const std::size_t value_lookahead = is_at_any({"+", "-"}, 1) ? 2 : 1;
  return is_at("INTERVAL") && (peek(value_lookahead).kind == Token::Kind::String ||
                               (peek(value_lookahead).kind == Token::Kind::Number && is_at_name(value_lookahead + 1)));
}

std::optional<IntervalField> Parser::parse_interval_field() {
  for (int index = 0; index <= static_cast<int>(IntervalField::Second); ++index) {
    const auto field = static_cast<IntervalField>(index);
    if (accept(to_ascii_upper(get_interval_field_name(field)))) return field;
  }
  return std::nullopt;
}

ast::ExprPtr Parser::parse_interval_literal() {
  const Token& start = advance();
  const auto is_at_unit = [&](std::size_t lookahead) {
    return peek(lookahead).kind == Token::Kind::Word && parse_interval_units("1 " + peek(lookahead).value);
  };
  const auto parse_signed_value = [&] {
    const bool is_negative = !accept("+") && accept("-");
    const std::string value(trim_whitespace(advance().value));
    return !is_negative ? value : value.starts_with('-') ? value.substr(1) : "-" + value;
  };
  std::string units = parse_signed_value();
  ast::ExprPtr constant;
  if (is_at("TO", 1)) {
    const auto start_field = parse_interval_field();
    expect("TO");
    const auto end_field = parse_interval_field();
    if (!start_field || !end_field) throw_syntax_error("an interval's unit");
    const DataType type = DataType::interval(*start_field, *end_field);
    if (const auto value = parse_interval_fields(units, type)) constant = make_integer_literal(type, *value);
  } else {
    while (is_at_unit(0)) {
      units += " " + advance().value;
      const std::size_t value_lookahead = is_at_any({"+", "-"}) ? 1 : 0;
      const Token::Kind kind = peek(value_lookahead).kind;
      if ((kind == Token::Kind::Number || kind == Token::Kind::String) && is_at_unit(value_lookahead + 1))
        units += " " + parse_signed_value();
    }
    if (const auto parsed = parse_interval_units(units)) constant = make_interval_literal(*parsed);
  }
  if (!constant) {
    throw_parse_error(start, "INVALID_INTERVAL_FORMAT",
                      "This interval is malformed, too large, or mixes months with days or times.");
  }
  return constant;
}

}  // namespace tenon::sql
