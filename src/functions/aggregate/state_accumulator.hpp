#pragma once

#include <optional>
#include <ranges>

#include "functions/aggregate/state_frame_cursor.hpp"
#include "functions/registry.hpp"

namespace tenon {

/// Returns `word_columns` as one BIGINT column, or a struct of several.
Vector combine_state_words(std::vector<Vector> word_columns);

/// The rows of a batch in which no argument is NULL.
struct NonNullRows {
  NonNullRows(Vectors args, std::size_t row_count, bool reads_values);

  /// The arguments, flat or constant. Empty unless `reads_values`.
  std::vector<Vector> values;
  /// Nullopt for all rows.
  std::optional<SelectionVector> indices;
};

/// For an aggregate whose state is a small plain struct with `update(In...)` and `merge(const State&)`, and optionally
/// `update_all(rows, readers...)` for the rows of one group. Rows with a NULL argument are skipped.
template <class State, class... In>
class StateAccumulator final : public FixedStateAccumulator {
 public:
  StateAccumulator(DataType type, StateFinalizer<State> finalize)
      : type_(std::move(type)), finalize_(std::move(finalize)) {}

  void resize(std::size_t group_count) override { states_.resize(group_count); }

  void update(Vectors args, RowIndices group_ids) override {
    const NonNullRows rows(args, group_ids.size(), /*reads_values=*/sizeof...(In) > 0);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      if (rows.indices) {
        update_rows(RowIndices(*rows.indices), group_ids, RowReader<In>(rows.values[I])...);
      } else {
        update_rows(std::views::iota(0UZ, group_ids.size()), group_ids, RowReader<In>(rows.values[I])...);
      }
    }(std::index_sequence_for<In...>{});
  }

  /// Has a column for each word of the state.
  Vector take_state() override {
    std::vector<Vector> word_columns;
    for (std::size_t word = 0; word < kWordCount; ++word) {
      const TypedBuffer<std::int64_t> values(states_.size());
      std::ranges::transform(states_, values.begin(), [word](const State& state) {
        Words words{};
        store(words.data(), state);
        return words[word];
      });
      word_columns.push_back(Vector::make_flat(LongType, values));
    }
    states_ = TrackedVector<State>();
    return combine_state_words(std::move(word_columns));
  }

  void merge(const Vector& state, RowIndices group_ids) override {
    std::array<const std::int64_t*, kWordCount> word_columns{};
    for (std::size_t word = 0; word < kWordCount; ++word)
      word_columns[word] = (kWordCount == 1 ? state : state.child(word)).template data<std::int64_t>();
    State* states = states_.data();
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      Words words;
      for (std::size_t word = 0; word < kWordCount; ++word) words[word] = word_columns[word][row];
      states[group_ids[row]].merge(load<State>(words.data()));
    }
  }

  Vector finalize() override {
    VectorBuilder out(type_, states_.size());
    finalize_(states_, out);
    return out.finish();
  }

  std::unique_ptr<FrameCursor> create_frame_cursor(Vectors args, const std::uint8_t* valid) const override {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::make_unique<StateFrameCursor<State, In...>>(type_, finalize_, valid, RowReader<In>(args[I])...);
    }(std::index_sequence_for<In...>{});
  }

  std::size_t estimate_byte_count() const override { return states_.size() * sizeof(State); }

 private:
  static constexpr std::size_t kWordCount = (sizeof(State) - 1) / sizeof(std::int64_t) + 1;
  using Words = std::array<std::int64_t, kWordCount>;

  void update_rows(const auto rows, RowIndices group_ids, const RowReader<In>... readers) {
    State* states = states_.data();
    if (states_.size() > 1) {
      for (const std::size_t row : rows) states[group_ids[row]].update(readers[row]...);
    } else if constexpr (requires { states->update_all(rows, readers...); }) {
      if (!rows.empty()) states->update_all(rows, readers...);
    } else if (!rows.empty()) {
      // A single group's state can stay in registers.
      State state = states[0];
      for (const std::size_t row : rows) state.update(readers[row]...);
      states[0] = state;
    }
  }

  DataType type_;
  StateFinalizer<State> finalize_;
  TrackedVector<State> states_;
};

/// `finalize(state, builder)` appends one group's result.
template <class State, class... In, class Finalize>
AggregateFunction make_state_aggregate(CallSite& site, const DataType& type, Finalize finalize) {
  const StateFinalizer<State> finalize_all = [finalize](std::span<const State> states, VectorBuilder& out) {
    for (const State& state : states) finalize(state, out);
  };
  return {site.name, type, true, site.args,
          [=] { return std::make_unique<StateAccumulator<State, In...>>(type, finalize_all); }};
}

}  // namespace tenon
