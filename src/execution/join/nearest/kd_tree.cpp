#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "common/simd_dispatch.hpp"
#include "execution/join/nearest/candidate_set.hpp"
#include "execution/parallel_vector.hpp"
#include "runtime/parallel.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

constexpr RowIndex kMaxLeafSize = 32;
/// Below this magnitude, a DOUBLE holds every integer exactly, and no square overflows a FLOAT.
constexpr double kMaxCoordinate = 0x1p53;
/// Bounds the relative error of a ranking that is computed in FLOAT.
constexpr double kRelativeError = 1e-5;
/// Bounds the error of converting a coordinate to DOUBLE, relative to its magnitude.
constexpr double kConversionError = 0x1p-50;

enum class PointKind : std::uint8_t { Regular, Large, NaN, Null };

PointKind classify_point(const Batch& points, std::size_t row) {
  PointKind kind = PointKind::Regular;
  for (const Vector& column : points.columns) {
    if (column.is_null(row)) return PointKind::Null;
    const double value = column.data<double>()[row];
    if (!(std::abs(value) < kMaxCoordinate))
      kind = std::max(kind, std::isnan(value) ? PointKind::NaN : PointKind::Large);
  }
  return kind;
}

/// A k-d tree whose nodes split their points at the median, so that its shape is implicit. A score is the sum of the
/// squared differences if `IsEuclidean`, and otherwise of the absolute ones. With many dimensions a search visits most
/// leaves, and is then a SIMD scan.
template <bool IsEuclidean>
class KdTree final : public NearestSearch {
 public:
  KdTree(const NearestSearchSpec& spec, const Batch& points, const Settings& settings)
      : match_count_(spec.match_count), max_distance_(spec.distance.max_distance) {
    const TypedBuffer<Item> items = select_regular_points(points);
    nodes_ = TypedBuffer<Node>(2 * std::bit_ceil(items.size() / kMaxLeafSize + 1));
    build_node(kRoot, items, points, settings);
    positions_ = SelectionVector(items.size());
    std::ranges::transform(items, positions_.begin(), &Item::position);
    for (const Vector& column : points.columns) dimensions_.push_back(gather_dimension(column, settings));
  }

  void search(const Batch& coordinates, const Matches& runs, CandidateSink& sink) const override {
    Query query{.point = std::vector<double>(dimensions_.size()),
                .gaps = std::vector<double>(dimensions_.size()),
                .candidates = CandidateSet(match_count_)};
    for (RowIndex row = 0; row < coordinates.row_count; ++row) {
      const PointKind kind = classify_point(coordinates, row);
      if (runs.first[row] == kNoRow || kind == PointKind::Null) continue;
      check_cancelled();
      for (std::size_t i = 0; i < dimensions_.size(); ++i) query.point[i] = coordinates.columns[i].data<double>()[row];
      if (kind == PointKind::Regular && !positions_.empty() && search_root(query)) {
        query.candidates.flush(row, outliers_, sink);
      } else {
        sink.add_run(row);
      }
    }
  }

 private:
  /// The children of the node i are 2i and 2i + 1.
  static constexpr std::size_t kRoot = 1;
  /// The `dimension` of a node whose points are all equal. They are in the order of their positions.
  static constexpr std::size_t kEqualPoints = SIZE_MAX;

  struct Item {
    double key;
    RowIndex position;
  };

  struct Node {
    std::size_t dimension;
    double split_value;
  };

  struct Dimension {
    /// In leaf order, followed by a leaf of padding.
    TypedBuffer<double> values;
    double min_value;
    double max_value;
  };

  struct Query {
    std::vector<double> point;
    /// For each dimension, its term in the least score that the current node can have.
    std::vector<double> gaps;
    CandidateSet candidates;
    double absolute_error = 0;
  };

  static double get_term(double difference) { return IsEuclidean ? difference * difference : std::abs(difference); }
  static double get_distance(double score) { return IsEuclidean ? std::sqrt(score) : score; }

  /// Adds the others to `outliers_`, unless they cannot match. All rows with a NaN tie, so the first ones suffice.
  TypedBuffer<Item> select_regular_points(const Batch& points) {
    TypedBuffer<Item> items(points.row_count);
    std::size_t item_count = 0;
    std::size_t nan_count = 0;
    for (RowIndex position = 0; position < points.row_count; ++position) {
      const PointKind kind = classify_point(points, position);
      if (kind == PointKind::Regular) items[item_count++] = {0, position};
      if (kind == PointKind::Large || (kind == PointKind::NaN && ++nan_count <= match_count_))
        outliers_.push_back(position);
    }
    items.truncate(item_count);
    return items;
  }

  /// Returns the dimension in which every `step`th item spreads the most, or kEqualPoints.
  static std::size_t find_widest_dimension(std::span<const Item> items, std::size_t step, const Batch& points) {
    std::size_t widest = kEqualPoints;
    double max_extent = 0;
    for (std::size_t dimension = 0; dimension < points.columns.size(); ++dimension) {
      const double* values = points.columns[dimension].data<double>();
      double min_value = kMaxCoordinate;
      double max_value = -kMaxCoordinate;
      for (std::size_t i = 0; i < items.size(); i += step) {
        min_value = std::min(min_value, values[items[i].position]);
        max_value = std::max(max_value, values[items[i].position]);
      }
      if (max_value - min_value <= max_extent) continue;
      max_extent = max_value - min_value;
      widest = dimension;
    }
    return widest;
  }

  void build_node(std::size_t index, std::span<Item> items, const Batch& points, const Settings& settings) {
    constexpr std::size_t kSampleSize = 16;
    if (items.size() <= kMaxLeafSize) return;
    Node& node = nodes_[index];
    node.dimension = find_widest_dimension(items, items.size() / kSampleSize, points);
    if (node.dimension == kEqualPoints) node.dimension = find_widest_dimension(items, 1, points);
    if (node.dimension == kEqualPoints) return void(std::ranges::sort(items, {}, &Item::position));

    const double* values = points.columns[node.dimension].template data<double>();
    for (Item& item : items) item.key = values[item.position];
    const std::size_t middle = items.size() / 2;
    std::ranges::nth_element(items, items.begin() + static_cast<std::ptrdiff_t>(middle), {}, &Item::key);
    node.split_value = items[middle].key;
    const auto build_child = [&](std::size_t child) {
      build_node(2 * index + child, child == 0 ? items.first(middle) : items.subspan(middle), points, settings);
    };
    if (items.size() > settings.batch_rows) return parallel_for(settings.thread_count, 2, build_child);
    for (const std::size_t child : {0, 1}) build_child(child);
  }

  Dimension gather_dimension(const Vector& column, const Settings& settings) const {
    const TypedBuffer<double> values(positions_.size() + kMaxLeafSize);
    parallel_row_ranges(positions_.size(), settings, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) values[i] = column.data<double>()[positions_[i]];
    });
    std::fill(values.end() - kMaxLeafSize, values.end(), 0);
    const auto [min_value, max_value] = std::ranges::minmax(std::span(values).first(std::max(positions_.size(), 1UZ)));
    return {values, min_value, max_value};
  }

  /// Returns false, without searching, if some point is so far that its ranking may overflow.
  bool search_root(Query& query) const {
    double min_score = 0;
    double max_score = 0;
    query.absolute_error = 0;
    for (std::size_t i = 0; i < dimensions_.size(); ++i) {
      const double value = query.point[i];
      const Dimension& dimension = dimensions_[i];
      const double max_difference = std::max(value - dimension.min_value, dimension.max_value - value);
      query.gaps[i] = get_term(value - std::clamp(value, dimension.min_value, dimension.max_value));
      min_score += query.gaps[i];
      max_score += get_term(max_difference);
      query.absolute_error += kConversionError * std::abs(value);
    }
    if (get_distance(max_score) > max_distance_) return false;
    search_node(kRoot, {0, static_cast<RowIndex>(positions_.size())}, min_score, query);
    return true;
  }

  void search_node(std::size_t index, IndexRange range, double min_score, Query& query) const {
    if (range.size <= kMaxLeafSize) return scan_points(range, query);
    const Node& node = nodes_[index];
    if (node.dimension == kEqualPoints)
      return scan_points({range.offset, static_cast<RowIndex>(std::min<std::size_t>(range.size, match_count_))}, query);
    const RowIndex middle = range.size / 2;
    const std::array children{IndexRange{range.offset, middle}, IndexRange{range.offset + middle, range.size - middle}};
    const double difference = query.point[node.dimension] - node.split_value;
    const std::size_t near_child = difference >= 0;
    search_node(2 * index + near_child, children[near_child], min_score, query);

    const double gap = query.gaps[node.dimension];
    const double far_score = min_score + (get_term(difference) - gap);
    if (far_score > query.candidates.threshold()) return;
    query.gaps[node.dimension] = get_term(difference);
    search_node(2 * index + 1 - near_child, children[1 - near_child], far_score, query);
    query.gaps[node.dimension] = gap;
  }

  void scan_points(IndexRange range, Query& query) const {
    for (RowIndex begin = range.offset; begin < range.end(); begin += kMaxLeafSize) {
      const std::array<double, kMaxLeafSize> scores = compute_scores(begin, query.point.data());
      for (RowIndex i = 0; i < std::min(kMaxLeafSize, range.end() - begin); ++i) {
        if (scores[i] > query.candidates.threshold()) continue;
        const double max_distance = get_distance(scores[i]) * (1 + kRelativeError) + query.absolute_error;
        query.candidates.add(positions_[begin + i], scores[i], get_term(max_distance));
      }
    }
  }

  std::array<double, kMaxLeafSize> compute_scores(RowIndex begin, const double* point) const {
    return run_vectorized([dimensions = std::span(dimensions_), begin, point] {
      std::array<double, kMaxLeafSize> scores{};
      for (std::size_t dimension = 0; dimension < dimensions.size(); ++dimension) {
        const double* values = &dimensions[dimension].values[begin];
        for (std::size_t i = 0; i < kMaxLeafSize; ++i) scores[i] += get_term(values[i] - point[dimension]);
      }
      return scores;
    });
  }

  std::size_t match_count_;
  double max_distance_;
  TypedBuffer<Node> nodes_;
  /// The build row of each point, in leaf order.
  SelectionVector positions_;
  std::vector<Dimension> dimensions_;
  /// The build rows that are not in the tree, and are candidates of every probe row.
  TrackedVector<RowIndex> outliers_;
};

}  // namespace

std::unique_ptr<NearestSearch> make_kd_tree(const NearestSearchSpec& spec, const Batch& points,
                                            const Settings& settings) {
  if (spec.distance.metric == physical::JoinDistance::Metric::Euclidean)
    return std::make_unique<KdTree<true>>(spec, points, settings);
  return std::make_unique<KdTree<false>>(spec, points, settings);
}

}  // namespace tenon
