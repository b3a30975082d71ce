#include "functions/scalar/regex_translator.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/scalar/regex_scanner.hpp"

// No text of the Java pattern is copied to the output, and no flag is passed on, so PCRE2's own syntax and defaults
// cannot affect a match.
namespace tenon {
namespace {

using std::string_view;

constexpr string_view kBacktrackCallout = "(?C0)";
constexpr string_view kLoopCallout = "(?C1)";
constexpr string_view kLineTerminators = R"(\n\r\x{85}\x{2028}\x{2029})";
constexpr string_view kNotInsideCrLf = R"((?!(?<=\r)\n))";
/// PCRE2 needs a bound for * and + in a look-behind, and Java does not.
constexpr std::int64_t kMaxLookbehindRepeatCount = 10'000;

struct Quantifier {
  std::int64_t min_count = 0;
  std::optional<std::int64_t> max_count;
  /// Empty for greedy, "?" for reluctant, "+" for possessive.
  string_view mode;
};

std::string remove_loop_callouts(const std::string& pattern) {
  return absl::StrReplaceAll(pattern, {{kLoopCallout, ""}});
}

/// Matches where `before` precedes and `after` follows, or neither does.
std::string require_both_or_neither(string_view before, string_view after) {
  return fmt::format("(?(?<={0})(?={1})|(?!{1}))", before, after);
}

/// Defines the subroutine `mark`: \B next to a non-spacing mark, which is a word character after a letter or a digit.
std::string define_mark_subroutine() {
  return fmt::format("(?(DEFINE)(?<mark>{}))", require_both_or_neither(R"(\w|[\p{L}\p{Nd}]\p{Mn}{1,32})",
                                                                       R"(\w|(?<=[\p{L}\p{Nd}]\p{Mn}{0,32})\p{Mn})"));
}

class RegexTranslator {
 public:
  RegexTranslator(string_view pattern, string_view function_name) : scanner_(pattern, function_name) {}

  TranslatedRegex translate() {
    std::string pattern = translate_alternatives();
    if (scanner_.accept(')')) scanner_.throw_syntax_error("a closing parenthesis has no opening one");
    // With a back reference, whether a loop fails at a position also depends on the captures.
    if (max_back_reference_ > 0) pattern = remove_loop_callouts(pattern);
    // In Java, a reference to a group that does not exist is valid and never matches.
    for (std::size_t group = result_.group_count; group < max_back_reference_; ++group) pattern += "(?(DEFINE)())";
    if (uses_mark_subroutine_) pattern += define_mark_subroutine();
    result_.pattern = absl::StrReplaceAll(pattern, {{kBacktrackCallout, ""}, {kLoopCallout, ""}});
    result_.pattern_with_callouts =
        result_.uses_previous_match ? fmt::format("(?C{})(?:{})", kStartCalloutNumber, pattern) : pattern;
    return std::move(result_);
  }

 private:
  std::string translate_alternatives() {
    check_stack_depth();
    std::string pattern;
    while (scanner_.peek() != ')' && scanner_.peek() != RegexScanner::kEnd) {
      pattern += scanner_.accept('|') ? "|" : translate_term();
    }
    return pattern;
  }

  /// An atom and its quantifier.
  std::string translate_term() {
    if (scanner_.accept('(')) return translate_group();
    if (std::u32string_view(U"?*+").contains(scanner_.peek()))
      scanner_.throw_syntax_error("a quantifier has no operand");
    // Java applies a counted quantifier with no operand to the empty string.
    if (scanner_.peek() == '{') return quantify("(?:)", accept_quantifier());
    if (const auto escape = accept_non_class_atom()) {
      const auto quantifier = accept_quantifier();
      return quantifier ? quantify("(?>" + *escape + ")", quantifier) : *escape;
    }
    const std::string atom = scanner_.accept('.') ? translate_dot() : scanner_.read_character_class().to_pattern();
    auto quantifier = accept_quantifier();
    if (quantifier && !quantifier->max_count && is_in_lookbehind_) {
      quantifier->max_count = std::max(quantifier->min_count, kMaxLookbehindRepeatCount);
    }
    return quantify(atom, quantifier);
  }

  static std::string quantify(const std::string& atom, const std::optional<Quantifier>& quantifier) {
    if (!quantifier) return atom;
    return fmt::format("{}{{{},{}}}{}{}", atom, quantifier->min_count,
                       quantifier->max_count ? std::to_string(*quantifier->max_count) : "", quantifier->mode,
                       kBacktrackCallout);
  }

  std::optional<std::int64_t> accept_count() {
    std::optional<std::int64_t> count;
    while (const auto digit = scanner_.accept_digit(10)) {
      count = count.value_or(0) * 10 + *digit;
      if (*count > INT32_MAX) scanner_.throw_syntax_error("a repetition count is too large");
    }
    return count;
  }

  std::optional<Quantifier> accept_quantifier() {
    Quantifier quantifier;
    if (scanner_.accept('?')) {
      quantifier.max_count = 1;
    } else if (scanner_.accept('+')) {
      quantifier.min_count = 1;
    } else if (scanner_.accept('{')) {
      const bool starts_with_digit = scanner_.peek_raw() >= '0' && scanner_.peek_raw() <= '9';
      quantifier.min_count = accept_count().value_or(0);
      quantifier.max_count = scanner_.accept(',') ? accept_count() : quantifier.min_count;
      if (!starts_with_digit || !scanner_.accept('}') ||
          quantifier.max_count.value_or(INT32_MAX) < quantifier.min_count) {
        scanner_.throw_syntax_error("a brace must start {n}, {n,} or {n,m} with n <= m, or be escaped");
      }
    } else if (!scanner_.accept('*')) {
      return std::nullopt;
    }
    if (scanner_.accept('?')) {
      quantifier.mode = "?";
    } else if (scanner_.accept('+')) {
      quantifier.mode = "+";
    }
    return quantifier;
  }

  /// Starts after the opening parenthesis, and includes the quantifier.
  std::string translate_group() {
    const RegexFlags outer_flags = scanner_.flags;
    const bool was_in_lookbehind = is_in_lookbehind_;
    const std::optional<string_view> opening = read_group_opening();
    if (!opening) return "";
    const bool is_atomic = opening != "(" && opening != "(?:";
    if (is_atomic && opening != "(?>") is_in_lookbehind_ = opening->starts_with("(?<");
    std::string group = fmt::format("{}{})", *opening, translate_alternatives());
    if (!scanner_.accept(')')) scanner_.throw_syntax_error("a group is not closed");
    scanner_.flags = outer_flags;
    is_in_lookbehind_ = was_in_lookbehind;
    const auto quantifier = accept_quantifier();
    if (is_atomic || quantifier) group = remove_loop_callouts(group);
    if (!quantifier) return group.append(kBacktrackCallout);
    // What follows an iteration of an outermost unbounded loop depends only on the position, so an iteration that has
    // failed there fails again. Java skips it, which makes patterns such as (\w+\s?)*$ polynomial.
    const bool is_memoizable = !quantifier->max_count && quantifier->min_count <= 1 && quantifier->mode.empty();
    return quantify(fmt::format("(?:{}{})", is_memoizable ? kLoopCallout : "", group), quantifier);
  }

  /// Returns PCRE2's opening of the group, or nullopt for (?flags), which opens none.
  std::optional<string_view> read_group_opening() {
    if (!scanner_.accept('?')) {
      ++result_.group_count;
      return "(";
    }
    if (scanner_.accept_raw(U"=")) return "(?=";
    if (scanner_.accept_raw(U"!")) return "(?!";
    if (scanner_.accept_raw(U">")) return "(?>";
    if (scanner_.accept_raw(U"<")) {
      if (scanner_.accept('=')) return "(?<=";
      if (scanner_.accept('!')) return "(?<!";
      ++result_.group_count;
      if (!result_.group_numbers.emplace(read_group_name(), result_.group_count).second) {
        scanner_.throw_syntax_error("two groups have the same name");
      }
      return "(";
    }
    read_flags(true);
    if (scanner_.accept('-')) read_flags(false);
    if (scanner_.accept(')')) return std::nullopt;
    if (!scanner_.accept(':')) scanner_.throw_syntax_error("(? is followed by an unknown group type or flag");
    return "(?:";
  }

  void read_flags(bool value) {
    RegexFlags& flags = scanner_.flags;
    for (;; scanner_.read()) {
      switch (scanner_.peek()) {
        case 'i': flags.ignores_case = value; break;
        case 'm': flags.multiline = value; break;
        case 's': flags.dot_all = value; break;
        case 'd': flags.unix_lines = value; break;
        case 'u': flags.unicode_case = value; break;
        case 'x': flags.comments = value; break;
        case 'U':
          flags.unicode_classes = value;
          flags.unicode_case = value;
          break;
        case 'c': scanner_.throw_syntax_error("the flag c (canonical equivalence) is not supported");
        default: return;
      }
    }
  }

  std::string read_group_name() {
    std::string name = scanner_.read_until('>');
    if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, absl::ascii_isalnum)) {
      scanner_.throw_syntax_error("a group name must be an ASCII letter followed by ASCII letters and digits");
    }
    return name;
  }

  /// An anchor, a back reference, \R or \X.
  std::optional<std::string> accept_non_class_atom() {
    const RegexFlags& flags = scanner_.flags;
    if (scanner_.accept('^')) return flags.multiline ? translate_line_start() : "\\A";
    if (scanner_.accept('$')) return translate_line_end(flags.multiline);
    if (scanner_.accept_raw(U"\\A")) return "\\A";
    if (scanner_.accept_raw(U"\\z")) return "\\z";
    if (scanner_.accept_raw(U"\\Z")) return translate_line_end(false);
    if (scanner_.accept_raw(U"\\b{g}")) scanner_.throw_syntax_error("\\b{g} is not supported");
    if (scanner_.accept_raw(U"\\b")) return fmt::format("(?!{})", translate_non_boundary());
    if (scanner_.accept_raw(U"\\B")) return fmt::format("(?={})", translate_non_boundary());
    if (scanner_.accept_raw(U"\\R")) return R"((?:\r\n|\v))";
    if (scanner_.accept_raw(U"\\X")) return "\\X";
    if (scanner_.accept_raw(U"\\G")) {
      result_.uses_previous_match = true;
      return "\\G";
    }
    if (scanner_.accept_raw(U"\\k<")) {
      const auto group = result_.group_numbers.find(read_group_name());
      if (group == result_.group_numbers.end()) scanner_.throw_syntax_error("\\k names no earlier group");
      return translate_back_reference(group->second);
    }
    if (scanner_.peek_raw(1) >= '1' && scanner_.peek_raw(1) <= '9' && scanner_.accept('\\')) {
      // The number takes further digits while it names a group that has been opened.
      std::size_t group = scanner_.read() - '0';
      while (scanner_.peek() >= '0' && scanner_.peek() <= '9' &&
             group * 10 + (scanner_.peek() - '0') <= result_.group_count) {
        group = group * 10 + (scanner_.read() - '0');
      }
      return translate_back_reference(group);
    }
    return std::nullopt;
  }

  std::string translate_back_reference(std::size_t group) {
    if (is_in_lookbehind_) scanner_.throw_syntax_error("a look-behind contains a back reference");
    max_back_reference_ = std::max(max_back_reference_, group);
    return fmt::format("(?{}:\\g{{{}}})", scanner_.flags.ignores_case ? "i" : "", group);
  }

  string_view get_line_terminators() const { return scanner_.flags.unix_lines ? "\\n" : kLineTerminators; }

  std::string translate_dot() const {
    return scanner_.flags.dot_all ? "\\p{Any}" : fmt::format("[^{}]", get_line_terminators());
  }

  /// No line starts at the end of the input, even of an empty one.
  std::string translate_line_start() const {
    return fmt::format("(?<![^{}])(?!\\z){}", get_line_terminators(), scanner_.flags.unix_lines ? "" : kNotInsideCrLf);
  }

  std::string translate_line_end(bool is_multiline) const {
    if (scanner_.flags.unix_lines) return is_multiline ? R"((?![^\n]))" : R"((?=\n?\z))";
    if (is_multiline) return fmt::format("(?![^{}]){}", kLineTerminators, kNotInsideCrLf);
    return fmt::format(R"((?=\z|(?:\r\n|[{}])\z){})", kLineTerminators, kNotInsideCrLf);
  }

  std::string translate_non_boundary() {
    if (scanner_.flags.unicode_classes) {
      const std::string word = CharacterClass::find_predefined('w', true).value_or(CharacterClass()).to_pattern();
      return require_both_or_neither(word, word);
    }
    uses_mark_subroutine_ = true;
    return R"((?(?=\p{Mn}|(?<=\p{Mn}))(?&mark)|\B))";
  }

  RegexScanner scanner_;
  TranslatedRegex result_;
  std::size_t max_back_reference_ = 0;
  bool is_in_lookbehind_ = false;
  bool uses_mark_subroutine_ = false;
};

}  // namespace

TranslatedRegex translate_java_regex(string_view pattern, string_view function_name) {
  return RegexTranslator(pattern, function_name).translate();
}

}  // namespace tenon
