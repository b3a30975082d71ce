#include <algorithm>

#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/float_vectors.hpp"

// vector_sum and vector_avg. They round to FLOAT at each step, as Spark does.
namespace tenon {
namespace {

DataType get_result_type() { return DataType::array(FloatType, false); }

/// Keeps each group's elementwise sum, or its running mean. Vectors that are NULL or have a NULL are skipped.
class VectorAccumulator final : public Accumulator {
 public:
  VectorAccumulator(std::string name, bool is_mean) : name_(std::move(name)), is_mean_(is_mean) {}

  void resize(std::size_t group_count) override { groups_.resize(group_count); }

  void update(Vectors args, RowIndices group_ids) override {
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      const std::optional<FloatVector> vector = args[0].is_null(row) ? std::nullopt : get_float_vector(args[0], row);
      if (!vector) continue;
      add_vectors(groups_[group_ids[row]], *vector, 1, [](float mean, float value, float, float total_count) {
        return mean + (value - mean) * (1 / total_count);
      });
    }
  }

  Vector take_state() override {
    const TypedBuffer<std::int64_t> counts(groups_.size());
    std::ranges::transform(groups_, counts.begin(), &Group::count);
    const DataType type = DataType::structOf({{"vector", get_result_type()}, {"count", LongType}});
    return Vector::make_nested(type, groups_.size(), {}, {finalize(), Vector::make_flat(LongType, counts)});
  }

  void merge(const Vector& state, RowIndices group_ids) override {
    const Vector flat = flatten(state);
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      if (flat.is_null(row) || flat.child(0).is_null(row)) continue;
      const auto count = flat.child(1).at<std::int64_t>(row);
      add_vectors(
          groups_[group_ids[row]], get_float_vector(flat.child(0), row).value_or(FloatVector()), count,
          [added_count = static_cast<float>(count)](float mean, float value, float old_count, float total_count) {
            return mean * (old_count / total_count) + value * (added_count / total_count);
          });
    }
  }

  Vector finalize() override {
    VectorBuilder out(get_result_type(), groups_.size());
    for (const Group& group : groups_) {
      if (group.count == 0) {
        out.append_null();
        continue;
      }
      for (const float value : get_values(group)) out.child(0).append(value);
      out.finish_nested_value();
    }
    return out.finish();
  }

  std::size_t estimate_byte_count() const override {
    return groups_.size() * sizeof(Group) + values_.size() * sizeof(float);
  }

 private:
  struct Group {
    std::int64_t count = 0;
    /// Its range in `values_`.
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  std::span<float> get_values(const Group& group) { return std::span(values_).subspan(group.offset, group.size); }

  /// `vector` is the sum or the mean of `count` vectors. `combine_means(mean, value, old_count, total_count)` returns
  /// an element of the new mean.
  template <class CombineMeans>
  void add_vectors(Group& group, FloatVector vector, std::int64_t count, CombineMeans combine_means) {
    if (group.count == 0) {
      group = {.count = count, .offset = values_.size(), .size = vector.size()};
      return values_.append_range(vector);
    }
    check_same_dimension(name_, group.size, vector.size());
    float* values = get_values(group).data();
    const auto old_count = static_cast<float>(group.count);
    group.count += count;
    if (!is_mean_) return transform_all(values, vector.size(), std::plus(), values, vector.data());
    const auto combine = [=, total_count = static_cast<float>(group.count)](float mean, float value) {
      return combine_means(mean, value, old_count, total_count);
    };
    transform_all(values, vector.size(), combine, values, vector.data());
  }

  std::string name_;
  bool is_mean_;
  TrackedVector<Group> groups_;
  TrackedVector<float> values_;
};

AggregateFunction bind_vector_aggregate(const CallSite& site, bool is_mean) {
  require_float_vector(site, 0);
  return {site.name, get_result_type(), true, site.args,
          [name = site.name, is_mean] { return std::make_unique<VectorAccumulator>(name, is_mean); }};
}

}  // namespace

void register_vector_aggregates(FunctionRegistry& registry) {
  registry.add_aggregate("vector_sum", 1, [](CallSite& site) { return bind_vector_aggregate(site, false); });
  registry.add_aggregate("vector_avg", 1, [](CallSite& site) { return bind_vector_aggregate(site, true); });
}

}  // namespace tenon
