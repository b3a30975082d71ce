#include "functions/scalar/variant_arguments.hpp"

#include <fmt/format.h>

#include "common/strings.hpp"
#include "functions/evaluate.hpp"

namespace tenon {

const VariantPath& VariantPathParser::parse(std::string_view text) {
  if (path_ && text == text_) return *path_;
  text_ = text;
  path_ = parse_variant_path(text);
  if (path_ && (allows_root_ || !path_->empty())) return *path_;
  path_.reset();
  throw_parameterized_error(
      condition_,
      fmt::format("'{{path}}' is not a valid path for {{functionName}}. A path is `$` followed by {} of `.key`, "
                  "`['key']`, `[\"key\"]` and `[0]`.",
                  allows_root_ ? "any" : "at least one"),
      {{"path", truncate_for_message(text)}, {"functionName", quote_identifier(function_name_)}});
}

void VariantPathParser::check_argument(CallSite& site, std::size_t index) {
  site.require_type(index, TypeId::String);
  if (!is_constant(site.args[index])) return;
  if (const Vector text = evaluate_constant(site.args[index]); !text.is_null(0)) parse(text.get_string(0));
}

void throw_variant_cast_mismatch(const CallSite& site, const DataType& source_type, const DataType& target_type) {
  site.throw_invalid_arguments("CAST_WITHOUT_SUGGESTION",
                               fmt::format("cannot cast \"{}\" to \"{}\"", source_type.sql(), target_type.sql()));
}

}  // namespace tenon
