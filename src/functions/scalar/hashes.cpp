#include "functions/scalar/hashes.hpp"

#include <openssl/evp.h>
#include <zlib.h>
#include <bit>
#include <cmath>
#include "common/errors.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>
#include "vector/hash.hpp"

namespace tenon {
namespace {

/// An OpenSSL digest context. Looking up an algorithm is slower than hashing a short string, so each thread caches the
/// last one.
class Digest {
 public:
  static Digest from_name(std::string_view name) { return Digest(std::string(name)); }

  /// The result is in the scratch string.
  std::string_view compute_hex(std::string_view bytes) const {
    unsigned char result[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_DigestInit_ex2(context_.get(), nullptr, nullptr);
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
    EVP_DigestFinal_ex(context_.get(), result, &size);
    constexpr std::string_view kHexDigits = "0123456789abcdef";
    std::string& text = get_scratch_string();
    text.resize(2 * size);
    char* out = text.data();
    for (const unsigned char byte : std::span(result, size)) {
      *out++ = kHexDigits[byte >> 4];
      *out++ = kHexDigits[byte & 0xF];
    }
    return text;
  }

 private:
  explicit Digest(const std::string& name) {
    if (EVP_DigestInit_ex2(context_.get(), EVP_get_digestbyname(name.c_str()), nullptr) != 1)
      throw_error("INTERNAL_ERROR", "OpenSSL does not provide the digest {}.", name);
  }

  std::shared_ptr<EVP_MD_CTX> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

std::string_view compute_hex_digest(std::string_view bytes, std::string_view algorithm) {
  return get_cached(algorithm, Digest::from_name).compute_hex(bytes);
}

std::uint64_t compute_xxhash64(std::string_view bytes, std::uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

/// The hash of each value is the seed of the next. A NULL returns `seed` unchanged.
template <class Hash>
Hash compute_spark_hash(const Vector& vector, std::size_t row, Hash seed, Hash (*hash)(std::string_view, Hash)) {
  const auto hash_scalar = [&](auto value) {
    return hash({reinterpret_cast<const char*>(&value), sizeof(value)}, seed);
  };
  const DataType& type = vector.type;
  if (vector.is_null(row)) return seed;
  if (is_string_or_binary(type)) return hash(vector.get_string(row), seed);
  if (is_nested(type)) {
    const IndexRange span = vector.get_child_range(row);
    for (RowIndex i = span.offset; i < span.end(); ++i) {
      for (const Vector& child : *vector.children) seed = compute_spark_hash(child, i, seed, hash);
    }
    return seed;
  }
  if (is_floating(type)) {
    return visit_floating(type, [&]<class T>(T zero) {
      return hash_scalar(std::isnan(vector.at<T>(row)) ? std::numeric_limits<T>::quiet_NaN()
                                                       : vector.at<T>(row) + zero);
    });
  }
  if (type == TypeId::CalendarInterval) {
    seed = hash_scalar(vector.at<Interval>(row).micros);
    seed = hash_scalar(vector.at<Interval>(row).days);
    return hash_scalar(vector.at<Interval>(row).months);
  }
  const int128 value = vector.get_integer(row);
  return get_byte_width(type) > 8    ? hash(to_minimal_big_endian(value), seed)
         : get_byte_width(type) == 8 ? hash_scalar(static_cast<std::int64_t>(value))
                                     : hash_scalar(static_cast<std::int32_t>(value));
}

/// Mixes each row of `column`, whose type satisfies is_hashed_as_stored, into `hashes`.
template <auto HashBytes, class Hash>
[[gnu::flatten]] void mix_scalars(const Vector& column, const TypedBuffer<Hash>& hashes) {
  const Vector flat = flatten(column);
  const auto mix = [&](auto get_bytes) {
    for (std::size_t row = 0; row < flat.size; ++row) {
      if (!flat.is_null(row)) hashes[row] = HashBytes(get_bytes(row), hashes[row]);
    }
  };
  const auto mix_words = [&]<class T>(T) {
    mix([values = flat.data<char>()](std::size_t row) {
      return std::string_view(values + row * sizeof(T), sizeof(T));
    });
  };
  if (is_string_or_binary(flat.type)) return mix([&](std::size_t row) { return flat.data<StringView>()[row].view(); });
  return get_physical_type(flat.type) == PhysicalType::Int32 ? mix_words(std::int32_t{}) : mix_words(std::int64_t{});
}

/// Whether Spark hashes the bytes that a value of `type` is stored as.
bool is_hashed_as_stored(const DataType& type) {
  const PhysicalType physical_type = get_physical_type(type);
  return is_string_or_binary(type) || physical_type == PhysicalType::Int32 || physical_type == PhysicalType::Int64;
}

template <class Hash, auto HashBytes>
ExprPtr bind_hash(CallSite& site, const DataType& type) {
  for (const ExprPtr& arg : site.args) {
    if (contains_type(arg->type, TypeId::Variant))
      site.throw_invalid_arguments("HASH_VARIANT_TYPE",
                                   "a variant cannot be hashed, since equal variants can differ in bytes");
    if (contains_type(arg->type, TypeId::Map) && !site.settings.get_bool("spark.sql.legacy.allowHashOnMapType"))
      site.throw_invalid_arguments("HASH_MAP_TYPE",
                                   "a map cannot be hashed, since equal maps can be in different orders");
  }
  const auto evaluate_batch = [=](Vectors args, std::size_t row_count) {
    const TypedBuffer<Hash> hashes(row_count, 42);
    for (const Vector& arg : args) {
      if (is_hashed_as_stored(arg.type)) {
        mix_scalars<HashBytes>(arg, hashes);
        continue;
      }
      for (std::size_t row = 0; row < row_count; ++row)
        hashes[row] = compute_spark_hash(arg, row, hashes[row], HashBytes);
    }
    return Vector::make_flat(type, hashes);
  };
  return site.make_expr(type, {.eager = evaluate_batch, .propagates_nulls = false, .fallible = false});
}

}  // namespace

std::string to_minimal_big_endian(int128 value) {
  std::string bytes;
  do {
    bytes.insert(bytes.begin(), static_cast<char>(value));
    value >>= 8;
  } while (value != (static_cast<std::int8_t>(bytes[0]) < 0 ? -1 : 0));
  return bytes;
}

std::uint64_t compute_spark_xxhash64(const Vector& vector, std::size_t row) {
  return compute_spark_hash(vector, row, kSparkHashSeed, compute_xxhash64);
}

void register_hash_functions(FunctionRegistry& registry) {
  registry.add_scalar("md5", [](Bytes bytes) { return compute_hex_digest(bytes, "MD5"); });
  registry.add_scalar("sha1 sha", [](Bytes bytes) { return compute_hex_digest(bytes, "SHA1"); });
  registry.add_scalar("sha2", [](Bytes bytes, std::int32_t bit_count) {
    const char* algorithm = bit_count == 224                     ? "SHA224"
                            : bit_count == 256 || bit_count == 0 ? "SHA256"
                            : bit_count == 384                   ? "SHA384"
                            : bit_count == 512                   ? "SHA512"
                                                                 : nullptr;
    return algorithm ? std::optional(compute_hex_digest(bytes, algorithm)) : std::nullopt;
  });
  registry.add_scalar("crc32", [](Bytes bytes) {
    return static_cast<std::int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  });
  registry.add("hash", {1, Arity::kUnbounded},
               [](CallSite& site) { return bind_hash<std::uint32_t, hash_murmur3>(site, IntegerType); });
  registry.add("xxhash64", {1, Arity::kUnbounded},
               [](CallSite& site) { return bind_hash<std::uint64_t, compute_xxhash64>(site, LongType); });
}

}  // namespace tenon
