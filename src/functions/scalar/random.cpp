#include "functions/scalar/random.hpp"

#include <fmt/format.h>
#include <cmath>
#include <map>
#include <mutex>
#include <utility>
#include "catalog/table_provider.hpp"
#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/uuid_generator.hpp"
#include "runtime/seeds.hpp"
#include "runtime/task_context.hpp"
#include "vector/hash.hpp"

namespace tenon {
namespace {

/// The standard 32-bit Murmur3 of the seed's big-endian bytes.
std::uint32_t hash_seed(std::int64_t seed, std::uint32_t salt) {
  const std::uint64_t byte_count = __builtin_bswap64(static_cast<std::uint64_t>(seed));
  return hash_murmur3({reinterpret_cast<const char*>(&byte_count), sizeof(byte_count)}, salt);
}

/// `create_morsel_state` receives the morsel's index.
template <class State>
Kernel make_stateful_kernel(std::function<State(std::int64_t)> create_morsel_state,
                            std::function<Vector(Vectors, std::size_t, State&)> body) {
  struct MorselStates {
    std::mutex mutex;
    std::map<std::size_t, State> by_morsel;
  };
  const auto make_evaluator = [=] {
    return [=, states = std::make_shared<MorselStates>()](Vectors args, std::size_t row_count) {
      std::unique_lock lock(states->mutex);
      const std::size_t morsel = get_task_context().morsel_index;
      State& state =
          states->by_morsel.try_emplace(morsel, create_morsel_state(static_cast<std::int64_t>(morsel))).first->second;
      lock.unlock();
      return body(args, row_count, state);
    };
  };
  return {.eager = make_evaluator(), .deterministic = false, .fallible = false, .create_state = make_evaluator};
}

std::int64_t get_seed(CallSite& site, std::size_t index) {
  if (index >= site.args.size()) {
    const std::int64_t seed = generate_seed();
    // A retried task must generate the same values.
    site.bind_info.args.push_back(make_long_literal(seed));
    return seed;
  }
  if (!is_constant(site.args[index]))
    throw_error("SEED_EXPRESSION_IS_UNFOLDABLE", "The seed of `{}` must be a constant.", site.name);
  site.coerce(index, LongType);
  const Vector seed = evaluate_constant(site.args[index]);
  return seed.is_null(0) ? 0 : seed.at<std::int64_t>(0);
}

template <class ValueGenerator>
ExprPtr bind_generator(CallSite& site, const DataType& type, std::size_t seed_index, ValueGenerator generate) {
  return site.make_named_expr(
      site.name, type, {},
      make_random_kernel(site, seed_index, [=](Vectors, std::size_t row_count, XorShiftRandom& random) {
        RowOutput output(type, row_count, {});
        for (std::size_t row = 0; row < row_count; ++row) output.set(row, std::invoke(generate, random));
        return output.finish();
      }));
}

ExprPtr bind_uuid(CallSite& site) {
  const auto create_generator = [seed = get_seed(site, 0)](std::int64_t morsel_index) {
    return UuidGenerator(static_cast<std::int64_t>(int128{seed} + morsel_index));
  };
  const auto evaluate_batch = [](Vectors, std::size_t row_count, UuidGenerator& generator) {
    RowOutput output(StringType, row_count, {});
    for (std::size_t row = 0; row < row_count; ++row) output.set(row, generator.generate_uuid());
    return output.finish();
  };
  return site.make_named_expr(site.name, StringType, {},
                              make_stateful_kernel<UuidGenerator>(create_generator, evaluate_batch));
}

ExprPtr bind_randstr(CallSite& site) {
  const auto length = site.get_constant(0, IntegerType).at<std::int32_t>(0);
  if (length < 0)
    throw_error("INVALID_PARAMETER_VALUE.LENGTH", "The parameter `length` of `randstr` must be at least 0, but is {}.",
                length);
  return bind_generator(site, StringType, 1, [length](XorShiftRandom& random) {
    constexpr std::string_view kAlphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    std::string text(static_cast<std::size_t>(length), ' ');
    for (char& character : text) character = kAlphabet[std::abs(static_cast<std::int32_t>(random.next_bits(32)) % 62)];
    return text;
  });
}

ExprPtr bind_uniform(CallSite& site) {
  const DataType type = site.unify({0, 1});
  const ExprPtr min_value = site.cast(site.args[0], DoubleType);
  const ExprPtr width = site.call("-", {site.cast(site.args[1], DoubleType), min_value});
  const ExprPtr fraction = bind_generator(site, DoubleType, 2, &XorShiftRandom::next_double);
  return site.cast(site.call("+", {min_value, site.call("*", {width, fraction})}), type);
}

/// Binds the number of copies of a row in a sample with replacement: the events of a unit-rate Poisson process within
/// `mean`.
ExprPtr bind_poisson(CallSite& site) {
  const auto mean = site.get_constant(0, DoubleType).at<double>(0);
  if (!(mean >= 0 && mean <= 1e6))
    throw_error("INVALID_PARAMETER_VALUE.DOUBLE",
                "The fraction of a sample with replacement must be from 0 to 1000000, but is {}.", mean);
  return bind_generator(site, IntegerType, 1, [mean](XorShiftRandom& random) {
    std::int32_t event_count = 0;
    for (double time = 0; (time -= std::log(1 - random.next_double())) < mean;) ++event_count;
    return event_count;
  });
}

ExprPtr bind_increasing_id(CallSite& site) {
  return site.make_expr(LongType,
                        make_stateful_kernel<std::int64_t>([](std::int64_t morsel_index) { return morsel_index << 33; },
                                                           [](Vectors, std::size_t row_count, std::int64_t& next_id) {
                                                             const TypedBuffer<std::int64_t> ids(row_count);
                                                             for (std::int64_t& id : ids) id = next_id++;
                                                             return Vector::make_flat(LongType, ids);
                                                           }));
}

ExprPtr bind_partition_id(CallSite& site) {
  const auto evaluate_batch = [](Vectors, std::size_t row_count) {
    return Vector::make_scalar(IntegerType, static_cast<std::int32_t>(get_task_context().morsel_index))
        .slice(0, row_count);
  };
  return site.make_expr(IntegerType, {.eager = evaluate_batch, .deterministic = false, .fallible = false});
}

}  // namespace

XorShiftRandom::XorShiftRandom(std::int64_t seed) {
  const std::uint32_t low = hash_seed(seed, 0x3C074A61);
  state_ = std::uint64_t{hash_seed(seed, low)} << 32 | low;
}

std::uint32_t XorShiftRandom::next_bits(int bit_count) {
  state_ ^= state_ << 21;
  state_ ^= state_ >> 35;
  state_ ^= state_ << 4;
  return static_cast<std::uint32_t>(state_ & ((std::uint64_t{1} << bit_count) - 1));
}

double XorShiftRandom::next_double() {
  const std::uint64_t high = next_bits(26);
  return static_cast<double>((high << 27) + next_bits(27)) * 0x1p-53;
}

/// Marsaglia's polar method, which generates two values at a time.
double XorShiftRandom::next_gaussian() {
  if (cached_gaussian_) return *std::exchange(cached_gaussian_, std::nullopt);
  while (true) {
    const double x = 2 * next_double() - 1;
    const double y = 2 * next_double() - 1;
    const double square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    cached_gaussian_ = y * factor;
    return x * factor;
  }
}

Kernel make_random_kernel(CallSite& site, std::size_t seed_index,
                          std::function<Vector(Vectors, std::size_t, XorShiftRandom&)> body) {
  return make_stateful_kernel<XorShiftRandom>(
      [seed = get_seed(site, seed_index)](std::int64_t morsel_index) {
        return XorShiftRandom(static_cast<std::int64_t>(int128{seed} + morsel_index));
      },
      std::move(body));
}

void register_random_functions(FunctionRegistry& registry) {
  registry
      .add("rand random", {0, 1},
           [](CallSite& site) { return bind_generator(site, DoubleType, 0, &XorShiftRandom::next_double); })
      .set_display_name("rand");
  registry.add("randn", {0, 1},
               [](CallSite& site) { return bind_generator(site, DoubleType, 0, &XorShiftRandom::next_gaussian); });
  registry.add("uuid", {0, 1}, bind_uuid).set_label_format("uuid()");
  registry.add("(poisson)", {1, 2}, bind_poisson);
  registry.add("randstr", {1, 2}, bind_randstr);
  registry.add("uniform", {2, 3}, bind_uniform);
  registry.add("monotonically_increasing_id", 0, bind_increasing_id);
  registry.add("spark_partition_id", 0, bind_partition_id).set_display_name("SPARK_PARTITION_ID");
}

}  // namespace tenon
