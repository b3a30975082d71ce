#include <functional>

#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/scalar/variant_arguments.hpp"
#include "runtime/query_context.hpp"
#include "vector/variant/variant_builder.hpp"

// The functions that return a modified copy of a variant.
namespace tenon {
namespace {

using Steps = std::span<const VariantPathStep>;

enum class EditKind : std::uint8_t { Delete, Insert, Set, SetExisting, Append };

/// Copies one variant to a builder, with one edit.
class VariantEditor {
 public:
  /// `append_new_value` appends the value that the edit adds.
  VariantEditor(EditKind kind, VariantBuilder& builder, absl::FunctionRef<void()> append_new_value)
      : kind_(kind), builder_(builder), append_new_value_(append_new_value) {}

  /// `steps` is the rest of the path.
  void edit(const VariantView& value, Steps steps) {
    if (steps.empty() && kind_ != EditKind::Append) return append_new_value_();
    const bool expects_array = steps.empty() || steps[0].index.has_value();
    if (expects_array && value.is_array()) return edit_array(VariantContainer(value), steps);
    if (!expects_array && value.is_object()) return edit_object(VariantContainer(value), steps);
    if (kind_ != EditKind::Delete) mismatched_steps_ = steps;
    builder_.append_variant(value);
  }

  /// If a value on the path is not the container that the path expects, returns the rest of the path from there.
  std::optional<Steps> get_mismatched_steps() const { return mismatched_steps_; }

 private:
  bool creates_missing_values() const { return kind_ == EditKind::Insert || kind_ == EditKind::Set; }

  void edit_object(const VariantContainer& source, Steps steps) {
    const bool is_last = steps.size() == 1;
    const VariantBuilder::Container object = builder_.begin_object();
    bool is_edited = false;
    source.for_each_child([&](std::size_t index, const VariantView& child) {
      const std::string_view key = source.get_key(index);
      // An insert adds its key again, which the builder rejects.
      const bool is_on_path = key == steps[0].key && !(is_last && kind_ == EditKind::Insert);
      if (is_on_path && is_last && kind_ == EditKind::Delete) return;
      builder_.begin_field(key);
      if (!is_on_path) return builder_.append_variant(child);
      edit(child, steps.subspan(1));
      is_edited = true;
    });
    if (!is_edited && creates_missing_values()) {
      builder_.begin_field(steps[0].key);
      create(steps.subspan(1));
    }
    builder_.end_object(object);
  }

  /// Appends the new value if `steps` is empty.
  void edit_array(const VariantContainer& source, Steps steps) {
    const bool is_last = steps.size() == 1;
    const std::size_t path_index = steps.empty() ? source.size() : steps[0].index.value_or(0);
    const VariantBuilder::Container array = builder_.begin_array();
    source.for_each_child([&](std::size_t index, const VariantView& child) {
      if (index == path_index && is_last && kind_ == EditKind::Delete) return;
      builder_.begin_element();
      if (index != path_index) return builder_.append_variant(child);
      edit(child, steps.subspan(1));
      if (!is_last || kind_ != EditKind::Insert) return;
      builder_.begin_element();
      builder_.append_variant(child);
    });
    if (steps.empty() || (path_index >= source.size() && creates_missing_values())) {
      builder_.pad_array(array, path_index);
      builder_.begin_element();
      create(steps.empty() ? steps : steps.subspan(1));
    }
    builder_.end_array(array);
  }

  /// Appends the new value within the containers that `steps` describe.
  void create(Steps steps) {
    if (steps.empty()) return append_new_value_();
    const std::string_view empty_container =
        steps[0].index ? variant_encoding::kEmptyArray : variant_encoding::kEmptyObject;
    edit(VariantView(variant_encoding::kEmptyMetadata, empty_container), steps);
  }

  EditKind kind_;
  VariantBuilder& builder_;
  absl::FunctionRef<void()> append_new_value_;
  std::optional<Steps> mismatched_steps_;
};

/// Appends the result of one row, or NULL.
using RowEditor = std::function<void(Vectors args, std::size_t row, VariantBuilder& builder, VectorBuilder& out)>;

/// Each batch gets its own copy of `edit_row`. A NULL in one of the first `strict_arg_count` arguments gives NULL.
Kernel make_edit_kernel(RowEditor edit_row, std::size_t strict_arg_count) {
  const auto evaluate_batch = [edit_row = std::move(edit_row), strict_arg_count](Vectors args, std::size_t row_count) {
    const RowEditor local_editor = edit_row;
    VariantBuilder builder;
    VectorBuilder out(VariantType, row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
      check_cancelled();
      if (std::ranges::any_of(args.first(strict_arg_count), [&](const Vector& arg) { return arg.is_null(row); })) {
        out.append_null();
      } else {
        local_editor(args, row, builder, out);
      }
    }
    return out.finish();
  };
  return {.eager = evaluate_batch};
}

/// One row of variant_insert, variant_set, variant_array_append or their try_ forms.
struct ValueEdit {
  void operator()(Vectors args, std::size_t row, VariantBuilder& builder, VectorBuilder& out) {
    const Steps path = path_parser.parse(args[1].get_string(row));
    const bool only_replaces = kind == EditKind::Set && !args[3].at<bool>(row);
    const auto append_new_value = [&] { builder.append_from(args[2], row); };
    VariantEditor editor(only_replaces ? EditKind::SetExisting : kind, builder, append_new_value);
    builder.reset();
    try {
      editor.edit(VariantView::from_stored(args[0].get_string(row)), path);
    } catch (const Error& error) {
      if (throws_on_failure || error.condition() != "VARIANT_DUPLICATE_KEY") throw;
      return out.append_null();
    }
    const std::optional<Steps> mismatched_steps = editor.get_mismatched_steps();
    if (!mismatched_steps) return out.append_string(builder.finish());
    if (!throws_on_failure) return out.append_null();
    throw_parameterized_error(
        "VARIANT_PATH_TYPE_MISMATCH",
        "{functionName} cannot apply the path '{path}': the value at '{failedAt}' is not the object or array that it "
        "needs.",
        {{"path", truncate_for_message(args[1].get_string(row))},
         {"failedAt", truncate_for_message(format_variant_path(path.first(path.size() - mismatched_steps->size())))},
         {"functionName", quote_identifier(function_name)}});
  }

  std::string function_name;
  EditKind kind;
  bool throws_on_failure;
  VariantPathParser path_parser;
};

void require_constant_flag(CallSite& site, std::size_t index) {
  site.require_type(index, TypeId::Boolean);
  if (!is_constant(site.args[index]))
    site.throw_invalid_arguments("NON_FOLDABLE_INPUT", "its last argument must be a constant");
}

template <EditKind Kind>
ExprPtr bind_value_edit(CallSite& site) {
  ValueEdit edit{.function_name = site.name,
                 .kind = Kind,
                 .throws_on_failure = !site.name.starts_with("try_"),
                 .path_parser = {site.name, "INVALID_VARIANT_PATH", /*allows_root=*/Kind == EditKind::Append}};
  site.require_type(0, TypeId::Variant);
  edit.path_parser.check_argument(site, 1);
  if (Kind == EditKind::Set) require_constant_flag(site, 3);
  if (site.type(2) != TypeId::Null && !can_convert_to_variant(site.type(2), /*allows_objects=*/false))
    throw_variant_cast_mismatch(site, site.type(2), VariantType);
  return site.make_expr(VariantType, make_edit_kernel(edit, site.args.size()), !edit.throws_on_failure);
}

ExprPtr bind_variant_delete(CallSite& site) {
  site.require_type(0, TypeId::Variant);
  std::vector<VariantPathParser> path_parsers(site.args.size() - 1,
                                              {site.name, "INVALID_VARIANT_PATH", /*allows_root=*/false});
  for (std::size_t i = 0; i < path_parsers.size(); ++i) path_parsers[i].check_argument(site, i + 1);
  const auto delete_paths = [path_parsers](Vectors args, std::size_t row, VariantBuilder& builder,
                                           VectorBuilder& out) mutable {
    std::string& current = get_scratch_string() = args[0].get_string(row);
    for (std::size_t i = 0; i < path_parsers.size(); ++i) {
      if (args[i + 1].is_null(row)) continue;
      VariantEditor(EditKind::Delete, builder, [] {
      }).edit(VariantView::from_stored(current), path_parsers[i].parse(args[i + 1].get_string(row)));
      current = builder.finish();
    }
    out.append_string(current);
  };
  Kernel kernel = make_edit_kernel(delete_paths, 1);
  kernel.propagates_nulls = false;
  return site.make_expr(VariantType, std::move(kernel), site.args[0]->nullable);
}

void append_without_nulls(const VariantView& value, bool strips_arrays, VariantBuilder& builder) {
  if (!value.is_object() && !value.is_array()) return builder.append_variant(value);
  const VariantContainer source(value);
  const VariantBuilder::Container container = value.is_object() ? builder.begin_object() : builder.begin_array();
  source.for_each_child([&](std::size_t index, const VariantView& child) {
    if (child.is_null() && (value.is_object() || strips_arrays)) return;
    if (value.is_object()) {
      builder.begin_field(source.get_key(index));
    } else {
      builder.begin_element();
    }
    append_without_nulls(child, strips_arrays, builder);
  });
  return value.is_object() ? builder.end_object(container) : builder.end_array(container);
}

ExprPtr bind_variant_strip_nulls(CallSite& site) {
  site.require_type(0, TypeId::Variant);
  require_constant_flag(site, 1);
  const auto strip_nulls = [](Vectors args, std::size_t row, VariantBuilder& builder, VectorBuilder& out) {
    append_without_nulls(VariantView::from_stored(args[0].get_string(row)), args[1].at<bool>(row), builder);
    out.append_string(builder.finish());
  };
  return site.make_expr(VariantType, make_edit_kernel(strip_nulls, site.args.size()));
}

}  // namespace

void register_variant_edit_functions(FunctionRegistry& registry) {
  registry.add("variant_insert try_variant_insert", 3, bind_value_edit<EditKind::Insert>);
  registry.add("variant_set try_variant_set", 4, bind_value_edit<EditKind::Set>)
      .set_default_args({make_boolean_literal(true)});
  registry.add("variant_array_append try_variant_array_append", 3, bind_value_edit<EditKind::Append>);
  registry.add("variant_delete", {2, Arity::kUnbounded}, bind_variant_delete);
  registry.add("variant_strip_nulls", 2, bind_variant_strip_nulls).set_default_args({make_boolean_literal(true)});
}

}  // namespace tenon
