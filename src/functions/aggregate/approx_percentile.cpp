#include <fmt/format.h>
#include <fmt/ranges.h>

#include "functions/aggregate/holistic.hpp"
#include "functions/aggregate/percentile_arguments.hpp"
#include "functions/aggregate/quantile_summary.hpp"
#include "functions/aggregate/sketches.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

// Values are summarized as doubles, as in Spark, and stored as their ordered integers.
namespace tenon {
namespace {

/// A group's values enter its summary this many at a time. Spark uses the same sizes.
constexpr std::size_t kInsertionSize = 50'000;
constexpr std::size_t kMinCompressedSampleCount = 10'000;

struct PercentileOptions {
  DataType value_type;
  PercentileFractions fractions;
  double relative_error;
};

/// `values` is flat.
TypedBuffer<std::int64_t> to_ordered_doubles(const Vector& values) {
  const Vector doubles = convert_to_doubles(values);
  return transform_values(values.size, [](double value) { return to_ordered_integer(value); }, doubles.data<double>());
}

/// A group has a summary only once it has kInsertionSize values. Until then its values are pending, also in partial
/// states, so its result does not depend on how the input is divided.
class ApproxPercentileAccumulator final : public ValueBufferingAccumulator {
 public:
  explicit ApproxPercentileAccumulator(PercentileOptions options) : options_(std::move(options)) {}

  void resize(std::size_t group_count) override { group_count_ = group_count; }

  void update(Vectors args, RowIndices group_ids) override {
    const Vector values = flatten(args[0]);
    const TypedBuffer<std::int64_t> ordered = to_ordered_doubles(values);
    if (values.validity) {
      for (const RowIndex row : mask_to_indices(values.valid(), values.size)) add_pending(ordered[row], group_ids[row]);
    } else {
      pending_values_.append_range(ordered);
      pending_group_ids_.append_range(group_ids);
    }
    if (pending_values_.size() >= max_pending_count_) summarize_large_groups();
  }

  /// A struct of the pending values and the summary.
  Vector take_state() override {
    const Vector pending = get_pending_arrays();
    VectorBuilder summaries(BinaryType, group_count_);
    for (RowIndex group = 0; group < group_count_; ++group) {
      const auto found = summaries_.find(group);
      summaries.append_string(found == summaries_.end() ? "" : found->second.get_bytes());
    }
    const DataType type = DataType::structOf({{"values", pending.type}, {"summary", BinaryType}});
    return Vector::make_nested(type, group_count_, {}, {pending, summaries.finish()});
  }

  void merge(const Vector& state, RowIndices group_ids) override {
    const Vector& pending = state.child(0);
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      for (const std::int64_t value : get_values(pending, row)) add_pending(value, group_ids[row]);
      if (const std::string_view bytes = state.child(1).get_string(row); !bytes.empty())
        update_summary(group_ids[row], [&](QuantileSummary& summary) { summary.merge_bytes(bytes); });
      if (pending_values_.size() >= max_pending_count_) summarize_large_groups();
    }
  }

  Vector finalize() override {
    const PercentileFractions& fractions = options_.fractions;
    const Vector pending = get_pending_arrays();
    VectorBuilder results(fractions.get_result_type(DoubleType), group_count_);
    QuantileSummary small_summary(options_.relative_error);
    for (RowIndex group = 0; group < group_count_; ++group) {
      small_summary.clear();
      const auto found = summaries_.find(group);
      QuantileSummary& summary = found == summaries_.end() ? small_summary : found->second;
      summary.insert(insert_full_chunks(get_values(pending, group), summary));
      summary.compress();
      append_quantiles(summary, results);
    }
    Vector result = results.finish();
    if (!fractions.is_array) return convert_doubles(result, options_.value_type);
    result.type = fractions.get_result_type(options_.value_type);
    result.children =
        std::make_shared<const std::vector<Vector>>(1, flatten(convert_doubles(result.child(0), options_.value_type)));
    return result;
  }

  std::size_t estimate_byte_count() const override {
    return pending_values_.size() * (sizeof(std::int64_t) + sizeof(RowIndex)) + summary_bytes_;
  }

 private:
  static std::span<std::int64_t> get_values(const Vector& arrays, std::size_t row) {
    const IndexRange range = arrays.at<IndexRange>(row);
    return {arrays.child(0).data<std::int64_t>() + range.offset, range.size};
  }

  /// Returns the values that do not fill a chunk.
  static std::span<std::int64_t> insert_full_chunks(std::span<std::int64_t> values, QuantileSummary& summary) {
    for (; values.size() >= kInsertionSize; values = values.subspan(kInsertionSize)) {
      summary.insert(values.first(kInsertionSize));
      if (summary.get_sample_count() >= kMinCompressedSampleCount) summary.compress();
    }
    return values;
  }

  void add_pending(std::int64_t value, RowIndex group) {
    pending_values_.push_back(value);
    pending_group_ids_.push_back(group);
  }

  /// Returns a copy of each group's pending values, as an array.
  Vector get_pending_arrays() const {
    const Vector values{.type = LongType, .size = pending_values_.size(), .values = Buffer({}, pending_values_.data())};
    return group_into_arrays(values, pending_group_ids_, group_count_);
  }

  void update_summary(RowIndex group, absl::FunctionRef<void(QuantileSummary&)> update) {
    QuantileSummary& summary = summaries_.try_emplace(group, options_.relative_error).first->second;
    summary_bytes_ -= summary.get_bytes().size();
    update(summary);
    summary_bytes_ += summary.get_bytes().size();
  }

  void summarize_large_groups() {
    const Vector pending = get_pending_arrays();
    pending_values_.clear();
    pending_group_ids_.clear();
    for (RowIndex group = 0; group < group_count_; ++group) {
      std::span<std::int64_t> values = get_values(pending, group);
      if (values.size() >= kInsertionSize)
        update_summary(group, [&](QuantileSummary& summary) { values = insert_full_chunks(values, summary); });
      pending_values_.append_range(values);
      pending_group_ids_.resize(pending_values_.size(), group);
    }
    max_pending_count_ = 2 * (pending_values_.size() + kInsertionSize) + group_count_;
  }

  void append_quantiles(const QuantileSummary& summary, VectorBuilder& out) const {
    const PercentileFractions& fractions = options_.fractions;
    if (summary.empty() || fractions.values.empty()) return out.append_null();
    for (const double fraction : fractions.values)
      (fractions.is_array ? out.child(0) : out).append(from_ordered_integer<double>(summary.find_quantile(fraction)));
    if (fractions.is_array) out.finish_nested_value();
  }

  PercentileOptions options_;
  std::size_t group_count_ = 0;
  TrackedVector<std::int64_t> pending_values_;
  TrackedVector<RowIndex> pending_group_ids_;
  std::size_t max_pending_count_ = 2 * kInsertionSize;
  absl::flat_hash_map<RowIndex, QuantileSummary> summaries_;
  std::size_t summary_bytes_ = 0;
};

std::int64_t get_accuracy(CallSite& site) {
  if (!is_integral(site.type(2))) site.coerce(2, IntegerType);
  const auto accuracy = site.get_constant(2, LongType).at<std::int64_t>(0);
  if (accuracy < 1 || accuracy > std::numeric_limits<std::int32_t>::max()) {
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE",
                                 fmt::format("`accuracy` must be from 1 to 2147483647, but is {}", accuracy));
  }
  return accuracy;
}

}  // namespace

AggregateFunction bind_approx_percentile(CallSite& site) {
  coerce_discrete_percentile_input(site);
  const std::int64_t accuracy = get_accuracy(site);
  const PercentileOptions options{.value_type = site.type(0),
                                  .fractions = get_percentile_fractions(site),
                                  .relative_error = 1 / static_cast<double>(accuracy)};
  // The name distinguishes calls.
  return {.name = fmt::format("{} {}{} {}", site.name, options.fractions.is_array ? "array " : "",
                              fmt::join(options.fractions.values, ","), accuracy),
          .type = options.fractions.get_result_type(options.value_type),
          .args = {site.args[0]},
          .create_accumulator = [options] { return std::make_unique<ApproxPercentileAccumulator>(options); }};
}

}  // namespace tenon
