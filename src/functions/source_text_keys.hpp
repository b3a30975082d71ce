#pragma once

#include "common/settings.hpp"
#include "formats/csv/locale_format.hpp"
#include "plan/expr.hpp"

namespace tenon {

class FunctionRegistry;

enum class NumberNormalization : std::uint8_t {
  None,
  /// `1.0` becomes `1`. `1.10` stays, since it may be a version or a code.
  ZeroFraction,
  /// Equal numbers get equal text: `1.10` becomes `1.1`, and `1.0E7` becomes `10000000`.
  Full,
};

/// Returns the text by which a join key is compared: the plain form of the values of `text` that match `locale_format`,
/// with `number_normalization` applied. Other values, such as `007` or `Total`, are unchanged.
ExprPtr normalize_key(const ExprPtr& text, std::optional<LocaleFormat> locale_format,
                      NumberNormalization number_normalization, const Settings& settings);
/// Returns `expr` without the calls that normalize_key adds, for display.
ExprPtr remove_key_normalization(const ExprPtr& expr);

void add_key_normalization(FunctionRegistry& registry);

}  // namespace tenon
