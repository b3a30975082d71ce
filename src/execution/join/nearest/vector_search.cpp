#include <algorithm>
#include <cmath>

#include "execution/join/nearest/candidate_set.hpp"
#include "execution/join/nearest/vector_tiles.hpp"
#include "execution/parallel_vector.hpp"
#include "functions/scalar/float_vectors.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/parallel.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

using Metric = physical::JoinDistance::Metric;

/// Below this norm, no product overflows a FLOAT.
constexpr double kMaxNorm = 1e15;
/// Bounds the error of products that underflow.
constexpr double kUnderflowError = 1e-33;
/// A block of build vectors and a block of queries each have about this size, so that both stay in the L2 cache.
constexpr std::size_t kBlockBytes = 128 << 10;

/// A Null vector has a NULL ranking. An Irregular one must be left to the ranking, which may raise an error.
enum class VectorKind : std::uint8_t { Regular, Irregular, Null };

std::size_t find_dimension_count(const Vector& vectors) {
  for (std::size_t row = 0; row < vectors.size; ++row) {
    if (!vectors.is_null(row)) return vectors.at<IndexRange>(row).size;
  }
  return 0;
}

/// Compares all pairs, as a matrix product in FLOAT. Each metric becomes a score `bias(b) + q' . b'` of a transformed
/// query q' and build vector b', whose rounding error has a known bound:
///
///   L2:             b' = b - center   q' = -2 (q - center)   bias = |b'|^2
///   Inner product:  b' = b            q' = -q                bias = 0
///   Cosine:         b' = b / |b|      q' = -q / |q|          bias = 0
class VectorSearch final : public NearestSearch {
 public:
  VectorSearch(const NearestSearchSpec& spec, const Vector& vectors, const Settings& settings)
      : metric_(spec.distance.metric),
        match_count_(spec.match_count),
        panels_{.values = nullptr, .dimension_count = find_dimension_count(vectors)},
        relative_error_(compute_relative_error(panels_.dimension_count)),
        center_(panels_.dimension_count) {
    classify_build_rows(vectors, settings);
    if (metric_ == Metric::VectorL2) compute_center(vectors);
    pack_panels(vectors, settings);
  }

  void search(const Batch& coordinates, const Matches& runs, CandidateSink& sink) const override {
    const Vector& vectors = coordinates.columns[0];
    TrackedVector<RowIndex> rows;
    for (RowIndex row = 0; row < vectors.size; ++row) {
      const VectorKind kind = runs.first[row] == kNoRow ? VectorKind::Null : classify(vectors, row);
      if (kind == VectorKind::Regular) rows.push_back(row);
      if (kind == VectorKind::Irregular) sink.add_run(row);
    }
    const std::size_t block_size = kTileQueryCount * count_per_block(kTileQueryCount * (panels_.dimension_count + 1));
    for (std::size_t begin = 0; begin < rows.size(); begin += block_size)
      search_block(vectors, RowIndices(rows).subspan(begin, std::min(block_size, rows.size() - begin)), sink);
  }

 private:
  struct Query {
    const float* values;
    double norm;
    CandidateSet candidates;
  };

  /// A sum of n products in FLOAT errs by at most n ulps of the sum of their magnitudes.
  static double compute_relative_error(std::size_t dimension_count) {
    constexpr std::size_t kOtherRoundingCount = 8;
    return static_cast<double>(dimension_count + kOtherRoundingCount) * std::numeric_limits<float>::epsilon();
  }

  static std::size_t count_per_block(std::size_t float_count) {
    return ceil_div(kBlockBytes, float_count * sizeof(float));
  }

  std::size_t get_panel_count() const { return ceil_div(positions_.size(), kPanelWidth); }

  VectorKind classify(const Vector& vectors, std::size_t row) const {
    if (vectors.is_null(row)) return VectorKind::Null;
    if (vectors.at<IndexRange>(row).size != panels_.dimension_count) return VectorKind::Irregular;
    const std::optional<FloatVector> vector = get_float_vector(vectors, row);
    if (!vector) return VectorKind::Null;
    const double norm = compute_l2_norm(*vector);
    if (norm == 0 && metric_ == Metric::VectorCosine) return VectorKind::Null;
    return norm < kMaxNorm ? VectorKind::Regular : VectorKind::Irregular;
  }

  void classify_build_rows(const Vector& vectors, const Settings& settings) {
    const TypedBuffer<VectorKind> kinds(vectors.size);
    parallel_row_ranges(vectors.size, settings, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) kinds[row] = classify(vectors, row);
    });
    for (RowIndex row = 0; row < vectors.size; ++row) {
      if (kinds[row] != VectorKind::Null) (kinds[row] == VectorKind::Regular ? positions_ : outliers_).push_back(row);
    }
  }

  /// Vectors that are far from the origin would lose their differences to cancellation.
  void compute_center(const Vector& vectors) {
    constexpr std::size_t kMaxSampleSize = 256;
    const std::size_t sample_size = std::min(positions_.size(), kMaxSampleSize);
    for (std::size_t i = 0; i < sample_size; ++i) {
      const FloatVector vector = *get_float_vector(vectors, positions_[i * positions_.size() / sample_size]);
      for (std::size_t j = 0; j < vector.size(); ++j) center_[j] += vector[j] / static_cast<double>(sample_size);
    }
  }

  /// Writes the transformed `vector`, times `factor`, to every `stride`th element of `out`. Returns its norm.
  double transform_vector(FloatVector vector, double factor, float* out, std::size_t stride) const {
    if (metric_ == Metric::VectorCosine) factor /= compute_l2_norm(vector);
    double squared_norm = 0;
    for (std::size_t i = 0; i < vector.size(); ++i) {
      const double value = (vector[i] - center_[i]) * factor;
      out[i * stride] = static_cast<float>(value);
      squared_norm += value * value;
    }
    return std::sqrt(squared_norm);
  }

  double get_bias(double norm) const { return metric_ == Metric::VectorL2 ? norm * norm : 0; }

  void pack_panels(const Vector& vectors, const Settings& settings) {
    const std::size_t panel_size = panels_.get_panel_size();
    panel_values_ = TypedBuffer<float>(get_panel_count() * panel_size);
    panels_.values = panel_values_.data();
    const auto pack_panel = [&](std::size_t index) {
      float* panel = &panel_values_[index * panel_size];
      float* biases = panel + panels_.dimension_count * kPanelWidth;
      const std::size_t width = std::min(kPanelWidth, positions_.size() - index * kPanelWidth);
      if (width < kPanelWidth) std::fill_n(panel, panel_size, 0);
      for (std::size_t column = 0; column < width; ++column) {
        const FloatVector vector = *get_float_vector(vectors, positions_[index * kPanelWidth + column]);
        const double norm = transform_vector(vector, 1, panel + column, kPanelWidth);
        biases[column] = static_cast<float>(get_bias(norm) * (1 - relative_error_));
        biases[kPanelWidth + column] = static_cast<float>(norm);
      }
    };
    parallel_ranges(settings.thread_count, get_panel_count(), count_per_block(panel_size),
                    [&](std::size_t begin, std::size_t end) {
                      for (std::size_t index = begin; index < end; ++index) pack_panel(index);
                    });
  }

  void search_block(const Vector& vectors, RowIndices rows, CandidateSink& sink) const {
    const TypedBuffer<float> query_values(rows.size() * panels_.dimension_count);
    std::vector<Query> queries;
    queries.reserve(rows.size());
    for (const RowIndex row : rows) {
      float* values = query_values.data() + queries.size() * panels_.dimension_count;
      const double factor = metric_ == Metric::VectorL2 ? -2 : -1;
      const double norm = transform_vector(*get_float_vector(vectors, row), factor, values, 1);
      queries.push_back({.values = values, .norm = norm, .candidates = CandidateSet(match_count_)});
    }
    const std::size_t panels_per_block = count_per_block(panels_.get_panel_size());
    for (std::size_t begin = 0; begin < get_panel_count(); begin += panels_per_block) {
      check_cancelled();
      for (std::size_t i = 0; i < queries.size(); i += kTileQueryCount) {
        search_tile(std::span(queries).subspan(i, std::min(kTileQueryCount, queries.size() - i)), begin,
                    std::min(begin + panels_per_block, get_panel_count()));
      }
    }
    for (std::size_t i = 0; i < rows.size(); ++i) queries[i].candidates.flush(rows[i], outliers_, sink);
  }

  void search_tile(std::span<Query> queries, std::size_t panel, std::size_t end_panel) const {
    QueryTile tile{};
    // A short tile repeats its last query, with a threshold that no bound reaches.
    tile.thresholds.fill(-std::numeric_limits<float>::infinity());
    for (std::size_t i = 0; i < kTileQueryCount; ++i) {
      const Query& query = queries[std::min(i, queries.size() - 1)];
      tile.vectors[i] = query.values;
      tile.error_scales[i] = static_cast<float>(relative_error_ * query.norm);
    }
    for (; panel < end_panel; ++panel) {
      for (std::size_t i = 0; i < queries.size(); ++i)
        tile.thresholds[i] = static_cast<float>(queries[i].candidates.threshold());
      panel = find_candidate_panel(panels_, panel, end_panel, tile);
      for (std::size_t i = 0; panel < end_panel && i < queries.size(); ++i)
        add_candidates(panel, tile.bounds[i], queries[i]);
    }
  }

  void add_candidates(std::size_t panel, std::span<const float> lower_bounds, Query& query) const {
    const float* norms = panels_.values + (panel + 1) * panels_.get_panel_size() - kPanelWidth;
    const std::size_t width = std::min(kPanelWidth, positions_.size() - panel * kPanelWidth);
    for (std::size_t column = 0; column < width; ++column) {
      const double lower_bound = lower_bounds[column];
      if (lower_bound > query.candidates.threshold()) continue;
      // The query's own bias keeps the rows whose distances round to the same FLOAT.
      const double magnitude = query.norm * norms[column] + get_bias(norms[column]) + get_bias(query.norm);
      query.candidates.add(positions_[panel * kPanelWidth + column], lower_bound,
                           lower_bound + 2 * relative_error_ * magnitude + kUnderflowError);
    }
  }

  Metric metric_;
  std::size_t match_count_;
  VectorPanels panels_;
  double relative_error_;
  std::vector<double> center_;
  TypedBuffer<float> panel_values_;
  /// The build row of each column of the panels.
  TrackedVector<RowIndex> positions_;
  /// The Irregular build rows, which are candidates of every probe row.
  TrackedVector<RowIndex> outliers_;
};

}  // namespace

std::unique_ptr<NearestSearch> make_vector_search(const NearestSearchSpec& spec, const Vector& vectors,
                                                  const Settings& settings) {
  if (vectors.size * find_dimension_count(vectors) * sizeof(float) > get_available_bytes(settings)) return nullptr;
  return std::make_unique<VectorSearch>(spec, vectors, settings);
}

}  // namespace tenon
