#pragma once

#include <array>
#include <optional>
#include <utility>

#include "common/simd_dispatch.hpp"
#include "plan/expr.hpp"
#include "tenon/value.hpp"
#include "vector/builder.hpp"
#include "vector/gather.hpp"

// Turns a body that handles one row into a loop over vectors. NULLs and encodings are handled here, once.
namespace tenon {

/// A BINARY argument, where std::string_view is a STRING one.
struct Bytes : std::string_view {
  explicit Bytes(std::string_view bytes) : std::string_view(bytes) {}
};

/// Arguments that are all flat or constant, and the mask of the rows in which none is NULL.
struct PreparedArgs {
  PreparedArgs(Vectors args, std::size_t row_count);

  std::vector<Vector> values;
  Buffer validity;
};

/// Collects a body's results. Rows that get no value are NULL.
class RowOutput {
 public:
  RowOutput(const DataType& type, std::size_t row_count, Buffer validity);

  template <class T>
  void set(std::size_t row, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      result_.data<StringView>()[row] = heap_.copy(std::string_view(value));
    } else if constexpr (std::is_same_v<T, Binary>) {
      set(row, value.bytes);
    } else {
      result_.data<T>()[row] = value;
    }
  }
  template <class T>
  void set(std::size_t row, const std::optional<T>& value) {
    value ? set(row, *value) : set_null(row);
  }
  /// Keeps the bytes of `strings` alive, so that results may point into them.
  void retain_strings(const Vector& strings) { heap_.retain(strings.string_owner); }
  template <class T>
  T* data() const {
    return result_.data<T>();
  }

  Vector finish();

 private:
  void set_null(std::size_t row);

  Vector result_;
  StringHeap heap_;
  bool owns_validity_ = false;
};

template <class T>
class RowReader {
 public:
  explicit RowReader(const Vector& vector)
      : data_(vector.data<Physical>()), mask_(vector.is_constant() ? 0 : ~std::size_t{0}) {}

  T operator[](std::size_t row) const {
    if constexpr (kIsString) {
      return T(data_[row & mask_].view());
    } else {
      return data_[row & mask_];
    }
  }

  bool contains_view(std::size_t row, std::string_view view) const {
    if constexpr (kIsString) {
      const std::string_view argument = (*this)[row];
      const std::less_equal<> less_equal;
      return less_equal(argument.data(), view.data()) &&
             less_equal(view.data() + view.size(), argument.data() + argument.size());
    } else {
      return false;
    }
  }

 private:
  static constexpr bool kIsString = std::is_base_of_v<std::string_view, T>;
  using Physical = std::conditional_t<kIsString, StringView, T>;

  const Physical* data_;
  std::size_t mask_;
};

/// `body(In...)` is called only for rows with no NULL. It returns the physical type, a string, or an optional of
/// either.
template <class... In, class Body>
Vector map_rows(const DataType& type, Vectors args, std::size_t row_count, const Body& body) {
  const PreparedArgs prepared(args, row_count);
  const auto* valid = prepared.validity.as<std::uint8_t>();
  RowOutput output(type, row_count, prepared.validity);
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    [&, row_count, valid](const RowReader<In>... readers) {
      using Result = decltype(body(readers[0]...));
      if constexpr (std::is_base_of_v<std::string_view, Result>) {
        // A substring of an argument is not copied.
        (output.retain_strings(prepared.values[I]), ...);
        for (std::size_t row = 0; row < row_count; ++row) {
          if (valid && !valid[row]) continue;
          const std::string_view text = body(readers[row]...);
          (readers.contains_view(row, text) || ...) ? void(output.data<StringView>()[row] = StringView(text))
                                                    : output.set(row, text);
        }
      } else if constexpr (std::is_arithmetic_v<Result>) {
        Result* __restrict results = output.data<Result>();
        for (std::size_t row = 0; row < row_count; ++row) {
          if (!valid || valid[row]) results[row] = body(readers[row]...);
        }
      } else {
        for (std::size_t row = 0; row < row_count; ++row) {
          if (!valid || valid[row]) output.set(row, body(readers[row]...));
        }
      }
    }(RowReader<In>(prepared.values[I])...);
  }(std::index_sequence_for<In...>{});
  return output.finish();
}

template <class... In, class Body>
Kernel make_row_kernel(DataType type, Body body, bool fallible = true) {
  return {.eager = [type = std::move(type), body = std::move(body)](
                       Vectors args, std::size_t row_count) { return map_rows<In...>(type, args, row_count, body); },
          .fallible = fallible};
}

template <class Body, class In, class... OtherIn>
auto transform_values(std::size_t size, const Body& body, const In* values, const OtherIn*... other_values) {
  TypedBuffer<decltype(body(*values, *other_values...))> results(size);
  if constexpr (sizeof(In) <= sizeof(std::uint64_t)) {
    transform_all(results.data(), size, body, values, other_values...);
  } else {
    std::transform(values, values + size, other_values..., results.data(), body);
  }
  return results;
}

/// For a cheap body that is safe on any value: it also runs on NULL rows, in a loop that the compiler vectorizes.
template <class In, class Body>
Vector map_all(const DataType& type, const Vector& flat, const Body& body) {
  Vector result = Vector::make_flat(type, transform_values(flat.size, body, flat.data<In>()));
  result.validity = flat.validity;
  return result;
}

template <class In, class Body>
Vector map_all(const DataType& type, Vectors args, std::size_t row_count, const Body& body) {
  const Vector left = flatten(args[0]);
  Vector result;
  if (args[1].is_constant()) {
    result = map_all<In>(type, left, [body, right = args[1].at<In>(0)](const In& value) { return body(value, right); });
  } else {
    result = Vector::make_flat(type, transform_values(row_count, body, left.data<In>(), flatten(args[1]).data<In>()));
  }
  result.validity = intersect_validity(left.validity, get_flat_validity(args[1]), row_count);
  return result;
}

/// Returns a unary kernel that applies `body` with map_all.
template <class In, class Body>
Kernel make_vector_kernel(DataType type, Body body) {
  return {.eager = [type = std::move(type), body](Vectors args,
                                                  std::size_t) { return map_all<In>(type, flatten(args[0]), body); },
          .fallible = false};
}

/// Returns `compile(text)`, and caches the last result in each thread. It suits an argument such as a pattern, which is
/// nearly always constant.
template <class T>
const T& get_cached(std::string_view text, T (*compile)(std::string_view)) {
  thread_local std::optional<std::pair<std::string, T>> cached;
  if (!cached || cached->first != text) cached.emplace(text, compile(text));
  return cached->second;
}

/// Returns an empty thread-local string in which to build a row's result. It is valid until the thread's next call.
std::string& get_scratch_string();

/// For bodies over nested or varying types: appends exactly one value for the row.
using RowBuilder = std::function<void(Vectors args, std::size_t row, VectorBuilder& out)>;
/// With `propagates_nulls`, `body` is called only for rows with no NULL.
Kernel make_builder_kernel(DataType type, RowBuilder body, bool propagates_nulls = true);

}  // namespace tenon
