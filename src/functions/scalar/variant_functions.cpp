#include "casts/variant_casts.hpp"
#include "common/strings.hpp"
#include "formats/json/json_reader.hpp"
#include "functions/register_functions.hpp"
#include "functions/scalar/variant_arguments.hpp"
#include "functions/variant_schema.hpp"
#include "vector/variant/variant_builder.hpp"

// The functions that create variants and read from them.
namespace tenon {
namespace {

/// The settings of one call of parse_json or try_parse_json.
struct ParseJson {
  Vector operator()(Vectors args, std::size_t row_count) const {
    const Vector& texts = args[0];
    VectorBuilder out(VariantType, row_count);
    JsonReader reader(read_options, VariantType);
    for (std::size_t row = 0; row < row_count; ++row) {
      if (!texts.is_null(row) && try_append(reader, texts.get_string(row), out)) continue;
      if (!texts.is_null(row) && throws_on_failure) {
        throw_error(
            "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
            "'{}' is not JSON, or has an object with a duplicate key. Use `try_parse_json` to get NULL instead.",
            truncate_for_message(texts.get_string(row)));
      }
      out.append_null();
    }
    return out.finish();
  }

  bool try_append(JsonReader& reader, std::string_view text, VectorBuilder& out) const {
    try {
      return !trim_whitespace(text).empty() && reader.read_value(text, out) == JsonReader::Outcome::Complete;
    } catch (const Error& error) {
      if (throws_on_failure || error.condition() != "VARIANT_SIZE_LIMIT") throw;
      return false;
    }
  }

  JsonReadOptions read_options;
  bool throws_on_failure;
};

ExprPtr bind_parse_json(CallSite& site) {
  site.require_type(0, TypeId::String);
  ParseJson parser{.read_options = {Options(), site.settings, JsonSource::Function},
                   .throws_on_failure = site.name == "parse_json"};
  parser.read_options.dialect = {.allows_single_quotes = false};
  return site.make_expr(VariantType, {.eager = parser, .fallible = parser.throws_on_failure},
                        !parser.throws_on_failure);
}

Vector get_at_paths(Vectors args, VariantPathParser path_parser, const DataType& type,
                    const VariantCastOptions& options) {
  const Vector& paths = args[1];
  const VariantPath* constant_path = paths.is_constant() ? &path_parser.parse(paths.get_string(0)) : nullptr;
  TrackedVector<VariantView> values = get_variant_views(args[0]);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!values[row].has_value() || paths.is_null(row)) {
      values[row] = {};
      continue;
    }
    values[row] =
        find_variant_path(values[row], constant_path ? *constant_path : path_parser.parse(paths.get_string(row)));
  }
  return cast_variants(values, args[0].string_owner, type, options);
}

ExprPtr bind_variant_get(CallSite& site) {
  const DataType type = site.args.size() > 2 ? make_nullable(site.get_schema(2)) : VariantType;
  site.require_type(0, TypeId::Variant);
  VariantPathParser path_parser(site.name, "INVALID_VARIANT_GET_PATH", /*allows_root=*/true);
  path_parser.check_argument(site, 1);
  if (!can_cast_variant_to(type)) throw_variant_cast_mismatch(site, VariantType, type);
  const VariantCastOptions options{.throws_on_failure = site.name == "variant_get", .zone = site.settings.time_zone};
  return site.make_expr(
      type, {.eager = [=](Vectors args, std::size_t) { return get_at_paths(args, path_parser, type, options); }}, true);
}

/// `value:path`.
ExprPtr bind_path_extraction(CallSite& site) {
  if (site.type(0) != TypeId::Variant) {
    throw_error("COLUMN_IS_NOT_VARIANT_TYPE", "The value before `:` must be a \"VARIANT\", but is of the type \"{}\".",
                site.type(0).sql());
  }
  return site.call("variant_get", site.args);
}

ExprPtr bind_to_variant_object(CallSite& site) {
  if (!is_nested(site.type(0)) || !can_convert_to_variant(site.type(0), /*allows_objects=*/true))
    throw_variant_cast_mismatch(site, site.type(0), VariantType);
  return site.make_expr(VariantType, {.eager = [](Vectors args, std::size_t) { return convert_to_variants(args[0]); }});
}

ExprPtr bind_is_variant_null(CallSite& site) {
  site.require_type(0, TypeId::Variant);
  const auto evaluate_batch = [](Vectors args, std::size_t row_count) {
    const TypedBuffer<bool> results(row_count);
    std::ranges::transform(get_variant_views(args[0]), results.begin(),
                           [](const VariantView& value) { return value.has_value() && value.is_null(); });
    return Vector::make_flat(BooleanType, results);
  };
  return site.make_expr(BooleanType, {.eager = evaluate_batch, .propagates_nulls = false});
}

ExprPtr bind_is_valid_variant(CallSite& site) {
  site.require_type(0, TypeId::Variant);
  return site.make_expr(BooleanType, make_row_kernel<Bytes>(BooleanType, &is_well_formed_variant, /*fallible=*/false));
}

ExprPtr bind_schema_of_variant(CallSite& site) {
  site.require_type(0, TypeId::Variant);
  return site.make_expr(StringType, make_row_kernel<Bytes>(StringType, [](Bytes stored) {
                          VariantSchema schema;
                          schema.add_value(VariantView::from_stored(stored));
                          return schema.to_string();
                        }));
}

Vector explode_variants(const Vector& variants, const DataType& type) {
  const TypedBuffer<IndexRange> ranges(variants.size, {});
  VectorBuilder positions(IntegerType);
  VectorBuilder keys(StringType);
  TrackedVector<VariantView> children;
  const TrackedVector<VariantView> values = get_variant_views(variants);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const VariantView& value = values[row];
    if (!value.has_value() || (!value.is_object() && !value.is_array())) continue;
    const VariantContainer container(value);
    ranges[row] = {.offset = static_cast<RowIndex>(children.size()), .size = static_cast<RowIndex>(container.size())};
    container.for_each_child([&](std::size_t index, const VariantView& child) {
      positions.append(static_cast<std::int32_t>(index));
      children.push_back(child);
      if (value.is_array()) return keys.append_null();
      keys.append_string(container.get_key(index));
    });
  }
  const Vector entries = Vector::make_nested(
      type.child(0), children.size(), {},
      {positions.finish(), keys.finish(), cast_variants(children, variants.string_owner, VariantType, {})});
  return Vector::make_nested(type, variants.size, ranges.buffer(), {entries});
}

/// Returns the rows of variant_explode as an array of structs.
ExprPtr bind_variant_explode(CallSite& site) {
  site.require_type(0, TypeId::Variant);
  const DataType type = DataType::array(
      DataType::structOf({{"pos", IntegerType, false}, {"key", StringType, true}, {"value", VariantType, false}}),
      false);
  return site.make_expr(type, {.eager = [type](Vectors args, std::size_t) { return explode_variants(args[0], type); },
                               .propagates_nulls = false});
}

}  // namespace

void register_variant_functions(FunctionRegistry& registry) {
  registry.add("parse_json try_parse_json", 1, bind_parse_json);
  registry.add("variant_get", {2, 3}, bind_variant_get).set_label_format("variant_get({}, {})");
  registry.add("try_variant_get", {2, 3}, bind_variant_get).set_label_format("try_variant_get({}, {})");
  registry.add(":", 2, bind_path_extraction).set_display_name("variant_get");
  registry.add("to_variant_object", 1, bind_to_variant_object);
  registry.add("is_variant_null", 1, bind_is_variant_null);
  registry.add("is_valid_variant", 1, bind_is_valid_variant);
  registry.add("schema_of_variant", 1, bind_schema_of_variant);
  registry.add("(variant_explode)", 1, bind_variant_explode);
}

}  // namespace tenon
