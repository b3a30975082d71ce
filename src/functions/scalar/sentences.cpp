#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <string>

#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/regex.hpp"

// Splits text where Java's BreakIterator does. Its rules differ from those of Unicode and ICU, as for "e-mail".
namespace tenon {
namespace {

/// Matches up to the end of a sentence.
std::string make_sentence_end_pattern() {
  return fmt::format(
      R"(\x{{2029}}|[\x{{964}}\x{{965}}][{space}]*+|[{term}][{term}{period}{close}]*+[{space}]*+\x{{2029}}?|)"
      R"([{period}][{period}{close}]*+(?:[{space}]++(?=[\p{{L}}&&\P{{Ll}}])|[{space}]{{2,}}+(?=\p{{L}})|)"
      R"([{space}]*+(?=(?:[{open}]|[^\p{{L}}\p{{N}}{space}{close}{term}{period},\x{{2029}}])++\p{{L}})))",
      fmt::arg("space", R"(\t\r\f\n\x{2028}\p{Zs})"), fmt::arg("term", R"(!?\x{3002}\x{FF01}\x{FF1F})"),
      fmt::arg("period", R"(.\x{FF0E})"), fmt::arg("open", R"(\p{Ps}\p{Pi}"')"),
      fmt::arg("close", R"(\p{Pe}\p{Pf}"')"));
}

/// Matches a word, a number, or a run of one Japanese script.
std::string make_word_pattern() {
  constexpr std::string_view kKanji = R"(\x{3005}\x{4E00}-\x{9FA5}\x{F900}-\x{FA2D})";
  constexpr std::string_view kKatakana = R"(\x{30A1}-\x{30FA}\x{30FD}\x{30FE})";
  constexpr std::string_view kHiragana = R"(\x{3041}-\x{3094}\x{309D}\x{309E})";
  constexpr std::string_view kKanaMarks = R"(\x{3099}-\x{309C}\x{30FB}\x{30FC})";
  constexpr std::string_view kMarks = R"([\p{Mn}\p{Me}\p{Cf}]*+)";
  const std::string letters =
      fmt::format(R"((?:[\p{{L}}\p{{Mc}}&&[^{}{}{}{}]]{})++)", kKanji, kKatakana, kHiragana, kKanaMarks, kMarks);
  const std::string digits = fmt::format(R"((?:\p{{N}}{})++)", kMarks);
  const std::string word = fmt::format(R"({0}(?:[\p{{Pd}}\p{{Pc}}\x{{2027}}"'.]{0})*+[\x{{964}}\x{{965}}]?)", letters);
  const std::string number = fmt::format(R"({0}(?:["',.\x{{66B}}]{0})*+)", digits);
  const std::string numbers =
      fmt::format(R"((?:{0}{1})*+(?:{0}[%&\x{{A2}}\x{{66A}}\x{{2030}}\x{{2031}}]?)?)", number, word);
  return fmt::format(R"((?:{0}|[\p{{Sc}}#.&&[^\x{{A2}}]]|(?=\p{{N}})){1}|[{2}]++|[{3}{5}]++|[{4}{5}]++)", word, numbers,
                     kKanji, kKatakana, kHiragana, kKanaMarks);
}

/// Java tests the first UTF-16 code unit.
bool starts_with_letter_or_digit(std::string_view word) {
  const char32_t first = to_code_points(word.substr(0, get_character_offset(word, 1)))[0];
  return U_IS_BMP(first) && u_isalnum(static_cast<UChar32>(first));
}

void append_words(std::string_view sentence, VectorBuilder& out) {
  static const std::string kPattern = make_word_pattern();
  Regex& regex = Regex::get_compiled(kPattern, "sentences");
  for (bool is_found = regex.find(sentence); is_found; is_found = regex.find_next(sentence)) {
    const std::string_view word = sentence.substr(regex.begin(), regex.end() - regex.begin());
    if (!word.empty() && starts_with_letter_or_digit(word)) out.child(0).append_string(word);
  }
  out.finish_nested_value();
}

void append_sentences(Vectors args, std::size_t row, VectorBuilder& out) {
  static const std::string kPattern = make_sentence_end_pattern();
  if (args[0].is_null(row)) return out.append_null();
  for (std::string_view text = args[0].get_string(row); !text.empty();) {
    Regex& regex = Regex::get_compiled(kPattern, "sentences");
    const std::size_t size = regex.find(text) ? regex.end() : text.size();
    append_words(text.substr(0, size), out.child(0));
    text.remove_prefix(size);
  }
  out.finish_nested_value();
}

/// Only Thai has rules of its own in Java, which need a dictionary.
void check_language(const Vector& languages, std::size_t row) {
  if (!languages.is_null(row) && equals_ignoring_case(languages.get_string(row), "th"))
    throw_error("UNSUPPORTED_FEATURE.FUNCTION", "`sentences` does not support the language 'th'.");
}

ExprPtr bind_sentences(CallSite& site) {
  site.coerce_all(StringType);
  const auto body = [](Vectors args, std::size_t row, VectorBuilder& out) {
    check_language(args[1], row);
    append_sentences(args, row, out);
  };
  return site.make_row_builder_expr(DataType::array(DataType::array(StringType, false), false), body,
                                    /*propagates_nulls=*/false);
}

}  // namespace

void register_sentence_functions(FunctionRegistry& registry) {
  const ExprPtr empty = make_string_literal("");
  registry.add("sentences", 3, bind_sentences).set_default_args({empty, empty});
}

}  // namespace tenon
