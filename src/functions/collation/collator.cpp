#include "functions/collation/collator.hpp"

#include <unicode/stsearch.h>
#include <unicode/tblcoll.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "casts/row_map.hpp"
#include "casts/string_output.hpp"
#include "common/errors.hpp"
#include "common/string_search.hpp"
#include "common/strings.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

constexpr std::size_t kNoOffset = SIZE_MAX;

void check_icu_status(UErrorCode status) {
  if (U_FAILURE(status)) throw_error("INTERNAL_ERROR", "An ICU collation failed with {}.", u_errorName(status));
}

/// Calls `visit(code_point, byte_offset)`. An invalid sequence is U+FFFD.
template <class Visit>
void for_each_code_point(std::string_view text, Visit visit) {
  const auto size = static_cast<std::int32_t>(text.size());
  for (std::int32_t next = 0; next < size;) {
    const auto offset = static_cast<std::size_t>(next);
    UChar32 code_point = 0;
    U8_NEXT_OR_FFFD(text.data(), next, size, code_point);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
    visit(code_point, offset);
  }
}

/// UTF8_LCASE lowers each code point without regard to its neighbors.
void append_lowered_code_point(std::string& out, UChar32 code_point) {
  constexpr UChar32 kDottedCapitalI = U'\u0130';
  constexpr UChar32 kFinalSigma = U'\u03C2';
  if (code_point == kDottedCapitalI) {
    out += "i\u0307";
  } else if (code_point == kFinalSigma) {
    out += "\u03C3";
  } else {
    append_code_point(out, static_cast<char32_t>(u_tolower(code_point)));
  }
}

/// Returns whether all of `bytes` are ASCII.
bool lower_ascii_letters(std::span<char> bytes) {
  constexpr std::uint8_t kLetterCount = 26;
  std::uint8_t combined = 0;
  for (char& byte : bytes) {
    combined |= static_cast<std::uint8_t>(byte);
    byte = static_cast<char>(byte + (static_cast<std::uint8_t>(byte - 'A') < kLetterCount ? 'a' - 'A' : 0));
  }
  return combined < 0x80;
}

/// Replaces `out` with the lowered `text`, and returns it.
std::string_view lower_code_points(std::string_view text, std::string& out) {
  out = text;
  if (lower_ascii_letters(out)) return out;
  out.clear();
  for_each_code_point(text, [&](UChar32 code_point, std::size_t) { append_lowered_code_point(out, code_point); });
  return out;
}

/// Copies the strings into one buffer, so that one vectorized loop lowers them all, and then corrects those that are
/// not ASCII.
Vector compute_lowercase_keys(const Vector& strings) {
  const std::span<const StringView> views(strings.data<StringView>(), strings.size);
  std::size_t byte_count = 0;
  for (const StringView& text : views) byte_count += text.size();
  const Buffer bytes(byte_count + StringView::kInlineSize);
  char* end = bytes.as<char>();
  for (const StringView& text : views) end = copy_string(end, text);
  const bool is_all_ascii = lower_ascii_letters({bytes.as<char>(), byte_count});

  Vector result = Vector::allocate(StringType, strings.size);
  StringView* keys = result.data<StringView>();
  const char* next = bytes.as<char>();
  for (std::size_t row = 0; row < views.size(); next += views[row++].size())
    keys[row] = StringView::from_padded(next, views[row].size());
  StringHeap heap;
  heap.retain(bytes.owner());
  for (std::size_t row = 0; !is_all_ascii && row < views.size(); ++row) {
    if (!is_ascii(views[row].view())) keys[row] = heap.copy(lower_code_points(views[row].view(), get_scratch_string()));
  }
  result.validity = strings.validity;
  result.string_owner = heap.owner();
  return result;
}

icu::StringPiece to_string_piece(std::string_view text) {
  return {text.data(), static_cast<std::int32_t>(text.size())};
}

std::string_view compute_icu_key(const icu::Collator& collator, std::string_view text, std::string& buffer) {
  const icu::UnicodeString utf16 = icu::UnicodeString::fromUTF8(to_string_piece(text));
  while (true) {
    const auto size = static_cast<std::size_t>(collator.getSortKey(
        utf16, reinterpret_cast<std::uint8_t*>(buffer.data()), static_cast<std::int32_t>(buffer.size())));
    if (size <= buffer.size()) return {buffer.data(), size};
    buffer.resize(size);
  }
}

/// The parameters of one call of find_matches, and its result.
struct Search {
  std::string_view text;
  std::string_view pattern;
  Collator::Overlap overlap;
  std::size_t max_count;
  std::vector<TextRange>& matches;
};

/// `get_offset` maps a position in `search.text` to an offset in the result, or to kNoOffset if no match may start or
/// end there.
template <class GetOffset>
void find_bytes(const Search& search, GetOffset get_offset) {
  for (std::size_t position = 0; search.matches.size() < search.max_count;) {
    position = search.text.find(search.pattern, position);
    if (position == std::string_view::npos) return;
    const TextRange match{get_offset(position), get_offset(position + search.pattern.size())};
    const bool is_match = match.begin != kNoOffset && match.end != kNoOffset;
    if (is_match) search.matches.push_back(match);
    position += is_match && search.overlap == Collator::Overlap::Forbidden ? search.pattern.size() : 1;
  }
}

void find_lowercase_matches(Search search) {
  thread_local std::string lowered_text;
  thread_local std::string lowered_pattern;
  thread_local std::vector<std::size_t> offsets;
  const std::string_view text = search.text;
  search.pattern = lower_code_points(search.pattern, lowered_pattern);
  if (is_ascii(text)) {
    search.text = lower_code_points(text, lowered_text);
    return find_bytes(search, std::identity());
  }
  lowered_text.clear();
  offsets.clear();
  for_each_code_point(text, [&](UChar32 code_point, std::size_t offset) {
    offsets.push_back(offset);
    append_lowered_code_point(lowered_text, code_point);
    offsets.resize(lowered_text.size(), kNoOffset);
  });
  offsets.push_back(text.size());
  search.text = lowered_text;
  find_bytes(search, [](std::size_t position) { return offsets[position]; });
}

/// Returns the thread's StringSearch, which is recreated only for another collator.
icu::StringSearch& start_icu_search(icu::RuleBasedCollator& collator, const icu::UnicodeString& text,
                                    const icu::UnicodeString& pattern) {
  thread_local std::unique_ptr<icu::StringSearch> search;
  UErrorCode status = U_ZERO_ERROR;
  if (!search || search->getCollator() != &collator) {
    auto created = std::make_unique<icu::StringSearch>(pattern, text, &collator, nullptr, status);
    check_icu_status(status);
    search = std::move(created);
  }
  search->setText(text, status);
  if (search->getPattern() != pattern) search->setPattern(pattern, status);
  check_icu_status(status);
  return *search;
}

void find_icu_matches(const Search& search, icu::RuleBasedCollator& collator) {
  thread_local std::vector<std::size_t> offsets;
  offsets.clear();
  icu::UnicodeString text;
  for_each_code_point(search.text, [&](UChar32 code_point, std::size_t offset) {
    offsets.resize(static_cast<std::size_t>(text.append(code_point).length()), offset);
  });
  offsets.push_back(search.text.size());
  icu::StringSearch& iterator =
      start_icu_search(collator, text, icu::UnicodeString::fromUTF8(to_string_piece(search.pattern)));
  UErrorCode status = U_ZERO_ERROR;
  iterator.setAttribute(USEARCH_OVERLAP, search.overlap == Collator::Overlap::Allowed ? USEARCH_ON : USEARCH_OFF,
                        status);
  std::int32_t previous = USEARCH_DONE;
  for (std::int32_t position = iterator.first(status); position > previous && search.matches.size() < search.max_count;
       position = iterator.next(status)) {
    check_cancelled();
    const TextRange match{offsets[position], offsets[position + iterator.getMatchedLength()]};
    if (match.end > match.begin) search.matches.push_back(match);
    previous = position;
    // A search that resumes inside a surrogate pair finds the same match again.
    if (search.overlap == Collator::Overlap::Allowed && U16_IS_LEAD(text[position]))
      iterator.setOffset(position + 2, status);
  }
  check_icu_status(status);
}

}  // namespace

const Collator& Collator::get(std::string_view name) {
  if (name == kIndeterminateCollation)
    throw_error("INDETERMINATE_COLLATION",
                "Strings with an indeterminate collation cannot be compared. Choose one with COLLATE.");
  static std::mutex mutex;
  static auto* const collators = new std::map<std::string, Collator>;
  const std::scoped_lock lock(mutex);
  return collators->try_emplace(std::string(name), parse_collation(name)).first->second;
}

Collator::Collator(Collation collation) : collation_(std::move(collation)) {
  if (collation_.kind != Collation::Kind::Icu) return;
  UErrorCode status = U_ZERO_ERROR;
  icu_collator_.reset(
      static_cast<icu::RuleBasedCollator*>(icu::Collator::createInstance(collation_.locale.c_str(), status)));
  check_icu_status(status);
  rules_locale_ = icu_collator_->getLocale(ULOC_ACTUAL_LOCALE, status).getName();
  const UColAttributeValue accent_strength = collation_.ignores_case ? UCOL_SECONDARY : UCOL_TERTIARY;
  icu_collator_->setAttribute(UCOL_STRENGTH, collation_.ignores_accents ? UCOL_PRIMARY : accent_strength, status);
  if (collation_.ignores_accents && !collation_.ignores_case)
    icu_collator_->setAttribute(UCOL_CASE_LEVEL, UCOL_ON, status);
  check_icu_status(status);
}

Collator::~Collator() = default;

std::string_view Collator::trim_ignored_spaces(std::string_view text) const {
  return collation_.ignores_trailing_spaces ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
}

Vector Collator::compute_keys(const Vector& strings) const {
  const auto map_strings = [&](auto body) {
    return map_rows<std::string_view>(StringType, {&strings, 1}, strings.size, body);
  };
  const auto trim = [this](std::string_view text) { return trim_ignored_spaces(text); };
  if (collation_.kind == Collation::Kind::Binary) return map_strings(trim);
  if (collation_.kind == Collation::Kind::Lowercase)
    return compute_lowercase_keys(collation_.ignores_trailing_spaces ? map_strings(trim) : strings);
  std::string buffer;
  return map_strings([&](std::string_view text) { return compute_icu_key(*icu_collator_, trim(text), buffer); });
}

bool Collator::equals(std::string_view left, std::string_view right) const {
  left = trim_ignored_spaces(left);
  right = trim_ignored_spaces(right);
  if (collation_.kind == Collation::Kind::Binary) return left == right;
  if (collation_.kind == Collation::Kind::Lowercase) {
    thread_local std::string buffers[2];
    return lower_code_points(left, buffers[0]) == lower_code_points(right, buffers[1]);
  }
  UErrorCode status = U_ZERO_ERROR;
  return icu_collator_->compareUTF8(to_string_piece(left), to_string_piece(right), status) == UCOL_EQUAL;
}

const std::vector<TextRange>& Collator::find_matches(std::string_view text, std::string_view pattern, Overlap overlap,
                                                     std::size_t max_count) const {
  thread_local std::vector<TextRange> matches;
  matches.clear();
  if (text.empty() || pattern.empty()) return matches;
  const Search search{text, pattern, overlap, max_count, matches};
  switch (collation_.kind) {
    case Collation::Kind::Binary: find_bytes(search, std::identity()); break;
    case Collation::Kind::Lowercase: find_lowercase_matches(search); break;
    case Collation::Kind::Icu: find_icu_matches(search, *icu_collator_); break;
  }
  return matches;
}

}  // namespace tenon
