#include "casts/row_map.hpp"
#include "casts/prepared_args.hpp"
#include "runtime/query_context.hpp"

namespace tenon {

PreparedArgs::PreparedArgs(Vectors args, std::size_t row_count)
    : values(flatten_dictionaries(args)), validity(intersect_validity(args, row_count)) {}

RowOutput::RowOutput(const DataType& type, std::size_t row_count, Buffer validity)
    : result_(Vector::allocate(type, row_count)) {
  result_.validity = std::move(validity);
  if (result_.validity) std::fill_n(result_.data<char>(), row_count * get_byte_width(type), 0);
}

void RowOutput::set_null(std::size_t row) {
  if (!std::exchange(owns_validity_, true)) {
    const TypedBuffer<std::uint8_t> valid(result_.size, 1);
    if (result_.validity) std::copy_n(result_.valid(), result_.size, valid.data());
    result_.validity = valid.buffer();
  }
  result_.valid()[row] = 0;
  const std::size_t byte_width = get_byte_width(result_.type);
  std::fill_n(result_.data<char>() + row * byte_width, byte_width, 0);
}

Vector RowOutput::finish() {
  result_.string_owner = heap_.owner();
  return std::move(result_);
}

std::string& get_scratch_string() {
  constexpr std::size_t kMaxRetainedBytes = 1 << 20;
  thread_local std::string text;
  text.clear();
  if (text.capacity() > kMaxRetainedBytes) text.shrink_to_fit();
  return text;
}

Kernel make_builder_kernel(DataType type, RowBuilder body, bool propagates_nulls) {
  const auto run = [type = std::move(type), body = std::move(body), propagates_nulls](Vectors args,
                                                                                      std::size_t row_count) {
    VectorBuilder out(type, row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
      check_cancelled();
      if (propagates_nulls && std::ranges::any_of(args, [&](const Vector& arg) { return arg.is_null(row); })) {
        out.append_null();
      } else {
        body(args, row, out);
      }
    }
    return out.finish();
  };
  return {.eager = run, .propagates_nulls = propagates_nulls};
}

}  // namespace tenon
