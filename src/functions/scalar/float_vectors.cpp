#include "functions/scalar/float_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "functions/register_functions.hpp"
#include "functions/registry.hpp"

namespace tenon {
namespace {

/// Adds `get_term(i)` for each i below `count` in Spark's order, which is eight terms at a time. The groups are
/// independent, so the processor overlaps them.
template <class GetTerm>
double sum_terms(std::size_t count, GetTerm get_term) {
  constexpr std::size_t kGroupSize = 8;
  double total = 0;
  std::size_t i = 0;
  for (; i + kGroupSize <= count; i += kGroupSize) {
    double subtotal = get_term(i);
    for (std::size_t j = 1; j < kGroupSize; ++j) subtotal += get_term(i + j);
    total += subtotal;
  }
  for (; i < count; ++i) total += get_term(i);
  return total;
}

double sum_products(FloatVector left, FloatVector right) {
  return sum_terms(left.size(), [=](std::size_t i) { return double{left[i]} * right[i]; });
}

std::optional<float> compute_inner_product(FloatVector left, FloatVector right) {
  return static_cast<float>(sum_products(left, right));
}

std::optional<float> compute_l2_distance(FloatVector left, FloatVector right) {
  return static_cast<float>(std::sqrt(sum_terms(left.size(), [=](std::size_t i) {
    const double difference = double{left[i]} - right[i];
    return difference * difference;
  })));
}

std::optional<float> compute_cosine_similarity(FloatVector left, FloatVector right) {
  const double norm_product = std::sqrt(sum_products(left, left) * sum_products(right, right));
  if (norm_product == 0) return std::nullopt;
  return static_cast<float>(sum_products(left, right) / norm_product);
}

template <auto Compute>
ExprPtr bind_vector_pair(CallSite& site) {
  for (const std::size_t i : {0, 1}) require_float_vector(site, i);
  return site.make_row_builder_expr(FloatType, [name = site.name](Vectors args, std::size_t row, VectorBuilder& out) {
    check_same_dimension(name, args[0].at<IndexRange>(row).size, args[1].at<IndexRange>(row).size);
    const std::optional<FloatVector> left = get_float_vector(args[0], row);
    const std::optional<FloatVector> right = get_float_vector(args[1], row);
    const std::optional<float> result = left && right ? Compute(*left, *right) : std::nullopt;
    if (!result) return out.append_null();
    out.append(*result);
  });
}

/// Returns the norm of the vector `args[0]` for the degree `args[1]`, or nullopt if it has a NULL element.
std::optional<double> compute_norm(std::string_view function, Vectors args, std::size_t row) {
  const float degree = args[1].at<float>(row);
  if (degree != 1 && degree != 2 && degree != std::numeric_limits<float>::infinity()) {
    throw_error("INVALID_VECTOR_NORM_DEGREE", "The degree of `{}` must be 1.0, 2.0 or float('inf'), but is {}.",
                function, degree);
  }
  const std::optional<FloatVector> vector = get_float_vector(args[0], row);
  if (!vector) return std::nullopt;
  if (degree == 2) return compute_l2_norm(*vector);
  if (degree == 1) return sum_terms(vector->size(), [&](std::size_t i) { return std::abs(double{(*vector)[i]}); });
  return std::ranges::fold_left(*vector, 0.0F, [](float largest, float value) {
    return std::isnan(value) || std::abs(value) > largest ? std::abs(value) : largest;
  });
}

void require_vector_and_degree(const CallSite& site) {
  require_float_vector(site, 0);
  if (site.type(1) != TypeId::Float) site.throw_type_mismatch(1, "FLOAT");
}

ExprPtr bind_norm(CallSite& site) {
  require_vector_and_degree(site);
  return site.make_row_builder_expr(FloatType, [name = site.name](Vectors args, std::size_t row, VectorBuilder& out) {
    const std::optional<double> norm = compute_norm(name, args, row);
    if (!norm) return out.append_null();
    out.append(static_cast<float>(*norm));
  });
}

ExprPtr bind_normalize(CallSite& site) {
  require_vector_and_degree(site);
  const auto append_normalized = [name = site.name](Vectors args, std::size_t row, VectorBuilder& out) {
    const std::optional<double> norm = compute_norm(name, args, row);
    const FloatVector vector = get_float_vector(args[0], row).value_or(FloatVector());
    if (!norm || (*norm == 0 && !vector.empty())) return out.append_null();
    for (const float value : vector) out.child(0).append(static_cast<float>(value / *norm));
    out.finish_nested_value();
  };
  return site.make_row_builder_expr(DataType::array(FloatType), append_normalized);
}

}  // namespace

std::optional<FloatVector> get_float_vector(const Vector& arrays, std::size_t row) {
  const IndexRange range = arrays.at<IndexRange>(row);
  const Vector& elements = arrays.child(0);
  if (elements.validity && std::memchr(elements.valid() + range.offset, 0, range.size)) return std::nullopt;
  return FloatVector(elements.data<float>() + range.offset, range.size);
}

double compute_l2_norm(FloatVector vector) { return std::sqrt(sum_products(vector, vector)); }

void require_float_vector(const CallSite& site, std::size_t index) {
  if (site.type(index) != TypeId::Array || site.type(index).child(0) != TypeId::Float)
    site.throw_type_mismatch(index, "ARRAY<FLOAT>");
}

void check_same_dimension(std::string_view function, std::size_t left_size, std::size_t right_size) {
  if (left_size == right_size) return;
  throw_error("VECTOR_DIMENSION_MISMATCH", "The vectors of `{}` must have the same dimension, but have {} and {}.",
              function, left_size, right_size);
}

void register_vector_functions(FunctionRegistry& registry) {
  const Exprs default_degree{make_literal(Vector::make_scalar(FloatType, 2.0F))};
  registry.add("vector_cosine_similarity", 2, bind_vector_pair<compute_cosine_similarity>);
  registry.add("vector_inner_product", 2, bind_vector_pair<compute_inner_product>);
  registry.add("vector_l2_distance", 2, bind_vector_pair<compute_l2_distance>);
  registry.add("vector_norm", 2, bind_norm).set_default_args(default_degree);
  registry.add("vector_normalize", 2, bind_normalize).set_default_args(default_degree);
}

}  // namespace tenon
