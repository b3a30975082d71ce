#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "functions/collation/collator.hpp"
#include "vector/builder.hpp"

namespace tenon::test {
namespace {

/// Short strings are often equal, and long ones are not inline.
std::vector<std::string> make_random_strings(std::size_t count, bool is_ascii) {
  const std::vector<std::string> characters{"a", "A", "z", "Z", " ", "@", "[", "ä", "Ä", "İ", "Σ", "ς", "😀"};
  constexpr std::size_t kAsciiCount = 7;
  std::mt19937 random(count);
  std::vector<std::string> strings(count);
  for (std::string& text : strings) {
    if (random() % 2 == 0) text = random() % 2 == 0 ? "A Common Prefix" : "a common PREFIX";
    for (std::size_t length = random() % 4; length > 0; --length)
      text += characters[random() % (is_ascii ? kAsciiCount : characters.size())];
  }
  return strings;
}

Vector compute_keys(const Collator& collator, const std::vector<std::string>& strings) {
  VectorBuilder builder(StringType);
  for (const std::string& text : strings) builder.append_string(text);
  return collator.compute_keys(builder.finish());
}

TEST(CollationProperties, KeysAreEqualExactlyWhenStringsAre) {
  for (const char* name : {"UTF8_BINARY_RTRIM", "UTF8_LCASE", "UTF8_LCASE_RTRIM", "UNICODE_CI", "de_CI_AI_RTRIM"}) {
    for (const bool is_ascii : {true, false}) {
      const Collator& collator = Collator::get(name);
      const std::vector<std::string> strings = make_random_strings(120, is_ascii);
      const Vector keys = compute_keys(collator, strings);
      for (std::size_t left = 0; left < strings.size(); ++left) {
        for (std::size_t right = 0; right < left; ++right) {
          ASSERT_EQ(keys.at<StringView>(left) == keys.at<StringView>(right),
                    collator.equals(strings[left], strings[right]))
              << name << ": '" << strings[left] << "', '" << strings[right] << "'";
        }
      }
    }
  }
}

TEST(CollationProperties, LowercaseMatchesAreTheEqualSubstrings) {
  const Collator& collator = Collator::get("UTF8_LCASE");
  const auto is_boundary = [](const std::string& text, std::size_t offset) { return (text[offset] & 0xC0) != 0x80; };
  for (const std::string& text : make_random_strings(100, false)) {
    for (const std::string pattern : {"a", "Ä", "σ", "i", "i\u0307", "X😀", "zz"}) {
      std::vector<std::size_t> expected;
      for (std::size_t begin = 0; begin < text.size(); ++begin) {
        for (std::size_t end = begin + 1; end <= text.size(); ++end) {
          if (is_boundary(text, begin) && is_boundary(text, end) &&
              collator.equals(text.substr(begin, end - begin), pattern))
            expected.insert(expected.end(), {begin, end});
        }
      }
      std::vector<std::size_t> actual;
      for (const TextRange& match : collator.find_matches(text, pattern, Collator::Overlap::Allowed))
        actual.insert(actual.end(), {match.begin, match.end});
      ASSERT_EQ(actual, expected) << "'" << pattern << "' in '" << text << "'";
    }
  }
}

}  // namespace
}  // namespace tenon::test
