#pragma once

#include <map>
#include <optional>

#include "tenon/dataframe.hpp"

namespace tenon {

/// The result of DataFrame::mergeInto. Each method returns a copy with one more clause, and merge() runs it.
class MergeIntoWriter {
 public:
  /// The new value of each column or field, by its name.
  using Assignments = std::map<std::string, Column>;
  class WhenMatched;
  class WhenNotMatched;
  class WhenNotMatchedBySource;
  struct State;

  /// Internal. Programs call DataFrame::mergeInto.
  explicit MergeIntoWriter(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// A row takes the first clause of its kind whose `condition` it satisfies.
  WhenMatched whenMatched(const std::optional<Column>& condition = std::nullopt) const;
  WhenNotMatched whenNotMatched(const std::optional<Column>& condition = std::nullopt) const;
  WhenNotMatchedBySource whenNotMatchedBySource(const std::optional<Column>& condition = std::nullopt) const;
  [[nodiscard]] MergeIntoWriter withSchemaEvolution() const;
  void merge() const;

 private:
  std::shared_ptr<const State> state_;
};

/// Spark's `delete` is `remove` here, since it is a keyword of C++.
class MergeIntoWriter::WhenMatched {
 public:
  [[nodiscard]] MergeIntoWriter updateAll() const;
  [[nodiscard]] MergeIntoWriter update(const Assignments& assignments) const;
  [[nodiscard]] MergeIntoWriter remove() const;

  std::shared_ptr<const State> state;
  std::optional<Column> condition;
};

class MergeIntoWriter::WhenNotMatched {
 public:
  [[nodiscard]] MergeIntoWriter insertAll() const;
  [[nodiscard]] MergeIntoWriter insert(const Assignments& assignments) const;

  std::shared_ptr<const State> state;
  std::optional<Column> condition;
};

class MergeIntoWriter::WhenNotMatchedBySource {
 public:
  [[nodiscard]] MergeIntoWriter update(const Assignments& assignments) const;
  [[nodiscard]] MergeIntoWriter remove() const;

  std::shared_ptr<const State> state;
  std::optional<Column> condition;
};

}  // namespace tenon
