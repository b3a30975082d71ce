#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tenon {

/// Match statistics for each join, as it appears in the query text. Keys are formatted as SQL literals.
struct JoinReport {
  /// Unmatched rows whose key matches the other side after normalization.
  struct NearMiss {
    /// "letter case", "spaces", "leading zeros", "Unicode form", or "several of these".
    std::string cause;
    std::int64_t rows = 0;
    std::string key;
    std::string otherKey;
  };

  /// A cast that maps distinct values to the same key.
  struct MergingCast {
    std::string cast;
    /// The number of keys that come from more than one value, and an example with two of its values.
    std::int64_t keys = 0;
    std::string key;
    std::vector<std::string> values;
  };

  struct Side {
    std::string name;
    std::vector<std::string> keyColumns;
    /// The next three add up to this.
    std::int64_t rows = 0;
    std::int64_t matched = 0;
    std::int64_t unmatched = 0;
    std::int64_t nullKeys = 0;
    /// The rows with more than one match.
    std::int64_t multiplied = 0;
    std::vector<std::string> unmatchedKeys;
    std::vector<NearMiss> nearMisses;
    std::vector<MergingCast> mergingCasts;
  };

  struct RepeatedKey {
    std::string key;
    std::int64_t leftRows = 0;
    std::int64_t rightRows = 0;
    std::int64_t pairs = 0;
  };

  struct Join {
    /// As DataFrame::join spells it.
    std::string type;
    std::string condition;
    /// The reason why this join has no counts, or empty if it has them.
    std::string skipped;
    Side left;
    Side right;
    std::int64_t rowsOut = 0;
    /// "1:1", "m:1", "1:m" or "m:m", among the rows that match.
    std::string relationship;
    /// The keys with the most pairs, in descending order.
    std::vector<RepeatedKey> repeatedKeys;
  };

  std::string text() const;
  std::string json() const;
  /// Returns a self-contained HTML fragment.
  std::string html() const;

  /// A join comes after the joins in its inputs.
  std::vector<Join> joins;
};

}  // namespace tenon
