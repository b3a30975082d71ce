#include "types/type_info.hpp"

#include <algorithm>
#include <ranges>

#include "types/types.hpp"

namespace tenon {
namespace {

/// GCC and Clang print a template argument by name only if it is an enumerator, and otherwise as a cast.
template <TypeId Id>
consteval bool is_enumerator() {
  return !std::string_view(__PRETTY_FUNCTION__).contains("TypeId)");
}

constexpr bool is_row_in_order(std::size_t index) { return kTypeInfos[index].id == static_cast<TypeId>(index); }

static_assert(is_enumerator<kTypeInfos.back().id>() && !is_enumerator<static_cast<TypeId>(kTypeInfos.size())>(),
              "kTypeInfos must have one row for each TypeId.");
static_assert(std::ranges::all_of(std::views::iota(0UZ, kTypeInfos.size()), is_row_in_order),
              "The rows of kTypeInfos must be in the order of TypeId.");
static_assert(get_physical_width(PhysicalType::String) == sizeof(StringView));
static_assert(get_physical_width(PhysicalType::List) == sizeof(IndexRange));

}  // namespace
}  // namespace tenon
