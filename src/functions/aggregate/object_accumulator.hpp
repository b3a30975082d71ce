#pragma once

#include "functions/aggregate/holistic.hpp"
#include "functions/registry.hpp"

namespace tenon {

/// For an aggregate whose state is an object of varying size, such as a sketch. Its partial state is a BINARY value.
/// `Aggregate` holds the call's parameters, and has these const members:
///
///     State create_state();
///     void update(State&, In...);
///     void write_state(State&, std::string& bytes);
///     void merge(State&, std::string_view bytes);
///     void append_result(State&, VectorBuilder&);
///
/// State has get_byte_count(), which takes constant time. Rows with a NULL argument go to `update_null(State&)` if
/// `Aggregate` has it, and are otherwise skipped.
template <class Aggregate, class... In>
class ObjectAccumulator final : public ValueBufferingAccumulator {
 public:
  ObjectAccumulator(DataType type, Aggregate aggregate) : type_(std::move(type)), aggregate_(std::move(aggregate)) {}

  void resize(std::size_t group_count) override {
    while (states_.size() < group_count)
      byte_count_ += states_.emplace_back(aggregate_.create_state()).get_byte_count();
  }

  void update(Vectors args, RowIndices group_ids) override {
    const PreparedArgs prepared(args, group_ids.size());
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      update_rows(prepared.validity.as<std::uint8_t>(), group_ids, RowReader<In>(prepared.values[I])...);
    }(std::index_sequence_for<In...>{});
  }

  Vector take_state() override {
    VectorBuilder out(BinaryType, states_.size());
    std::string bytes;
    for (State& state : states_) {
      State consumed = std::move(state);
      bytes.clear();
      aggregate_.write_state(consumed, bytes);
      out.append_string(bytes);
    }
    return out.finish();
  }

  void merge(const Vector& partial_states, RowIndices group_ids) override {
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      State& state = states_[group_ids[row]];
      byte_count_ -= state.get_byte_count();
      aggregate_.merge(state, partial_states.get_string(row));
      byte_count_ += state.get_byte_count();
    }
  }

  Vector finalize() override {
    VectorBuilder out(type_, states_.size());
    for (State& state : states_) {
      State consumed = std::move(state);
      aggregate_.append_result(consumed, out);
    }
    return out.finish();
  }

  std::size_t estimate_byte_count() const override { return states_.size() * sizeof(State) + byte_count_; }

 private:
  using State = decltype(std::declval<Aggregate>().create_state());

  void update_rows(const std::uint8_t* valid, RowIndices group_ids, const RowReader<In>... readers) {
    std::size_t byte_count = byte_count_;
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      State& state = states_[group_ids[row]];
      if (!valid || valid[row]) {
        byte_count -= state.get_byte_count();
        aggregate_.update(state, readers[row]...);
        byte_count += state.get_byte_count();
      } else if constexpr (requires { aggregate_.update_null(state); }) {
        aggregate_.update_null(state);
      }
    }
    byte_count_ = byte_count;
  }

  DataType type_;
  Aggregate aggregate_;
  TrackedVector<State> states_;
  std::size_t byte_count_ = 0;
};

/// The first arguments of `site` have the types `In`, and the others are constant parameters.
template <class... In, class Aggregate>
AggregateFunction make_object_aggregate(CallSite& site, const DataType& type, const Aggregate& aggregate) {
  std::string name = move_parameters_to_name(site, sizeof...(In));
  return {.name = std::move(name), .type = type, .nullable = false, .args = site.args, .create_accumulator = [=] {
            return std::make_unique<ObjectAccumulator<Aggregate, In...>>(type, aggregate);
          }};
}

}  // namespace tenon
