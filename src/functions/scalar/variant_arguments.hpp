#pragma once

#include "functions/registry.hpp"
#include "vector/variant/variant_path.hpp"

// The arguments that several variant functions take.
namespace tenon {

/// Parses the paths that a function gets. It caches the last, since a path is nearly always a constant.
class VariantPathParser {
 public:
  /// `condition` is that of the error for an invalid path.
  VariantPathParser(std::string function_name, std::string_view condition, bool allows_root)
      : function_name_(std::move(function_name)), condition_(condition), allows_root_(allows_root) {}

  /// The result is valid until the next call.
  const VariantPath& parse(std::string_view text);
  /// Throws unless the argument at `index` is a string, and a valid path if it is a constant.
  void check_argument(CallSite& site, std::size_t index);

 private:
  std::string function_name_;
  std::string_view condition_;
  bool allows_root_;
  std::string text_;
  std::optional<VariantPath> path_;
};

[[noreturn]] void throw_variant_cast_mismatch(const CallSite& site, const DataType& source_type,
                                              const DataType& target_type);

}  // namespace tenon
