#pragma once

#include <deque>

#include "casts/row_map.hpp"
#include "common/errors.hpp"
#include "common/options.hpp"
#include "functions/bind_info.hpp"
#include "functions/functions.hpp"

namespace tenon {

/// A call whose arguments are being checked and coerced.
struct CallSite {
  const DataType& type(std::size_t index) const { return args[index]->type; }
  /// Casts the argument at `index` implicitly to `expected_type`, or throws.
  void coerce(std::size_t index, const DataType& expected_type);
  void coerce_all(const DataType& expected_type, std::size_t first_index = 0);
  /// Strings and NULL become DOUBLE.
  const DataType& coerce_numeric(std::size_t index);
  /// Casts the arguments at `indices`, or all from `first_index` on, to their common wider type.
  DataType unify(const std::vector<std::size_t>& indices);
  DataType unify(std::size_t first_index = 0);
  /// Casts two arguments to the type in which they compare.
  const DataType& unify_for_comparison(std::size_t left, std::size_t right);
  /// Throws unless the argument at `index` has the type id `kind`. A NULL argument is cast to that kind.
  const DataType& require_type(std::size_t index, TypeId kind);
  void require_orderable(const DataType& type) const;
  /// Returns the value of the argument at `index`. Throws unless it is a non-NULL constant.
  Vector get_constant(std::size_t index, const DataType& expected_type);
  /// Parses a constant argument such as 'a INT, b STRING' or 'ARRAY<INT>'.
  DataType get_schema(std::size_t index);
  /// Reads a constant map of strings. Returns no options if the call has no argument at `index`.
  Options get_options(std::size_t index);

  [[noreturn]] void throw_type_mismatch(std::size_t index, std::string_view expected_type) const;
  [[noreturn]] void throw_invalid_arguments(std::string_view subcondition, std::string_view reason) const;

  ExprPtr make_expr(DataType result_type, Kernel kernel, bool nullable = false);
  /// Like make_expr, with another function name or other arguments.
  ExprPtr make_named_expr(std::string function, DataType result_type, Exprs arguments, Kernel kernel,
                          bool nullable = false);
  /// Returns a call whose `body` appends one value for each row.
  ExprPtr make_row_builder_expr(const DataType& result_type, RowBuilder body, bool propagates_nulls = true);
  ExprPtr call(std::string_view function, Exprs arguments) const {
    return bind_call(function, std::move(arguments), settings);
  }
  ExprPtr cast(const ExprPtr& value, const DataType& target_type) const;

  std::string name;
  Exprs args;
  const Settings& settings;
  bool ignore_nulls = false;
  std::vector<std::pair<ExprPtr, bool>> order{};
  /// For each argument that is a column or has an alias, its name.
  std::vector<std::string> arg_names{};
  /// The call before coercion, and the kernels that binding it has created.
  BindInfo bind_info{};
  std::vector<std::shared_ptr<const Kernel>> created_kernels{};
};

/// Calls the binder of the overload that `site` matches. Unlike bind_call, it ignores collations.
ExprPtr bind_overload(CallSite& site);
std::vector<std::shared_ptr<const Kernel>> bind_kernels(std::string_view name, Exprs args, const Settings& settings,
                                                        std::vector<std::string> arg_names);

struct Arity {
  static constexpr std::size_t kUnbounded = SIZE_MAX;
  Arity(std::size_t arg_count) : min_count(arg_count), max_count(arg_count) {}
  Arity(std::size_t min_arg_count, std::size_t max_arg_count) : min_count(min_arg_count), max_count(max_arg_count) {}
  std::size_t min_count;
  std::size_t max_count;
};

using Binder = std::function<ExprPtr(CallSite&)>;
using AggregateBinder = std::function<AggregateFunction(CallSite&)>;
using LabelFormatter = std::function<std::string(const std::vector<std::string>&)>;
using LambdaTypeResolver = std::function<std::vector<StructField>(CallSite&)>;

/// One overload. Of those that take a call's number of arguments, the first is used, unless another's first
/// parameter has exactly the type of the first argument.
struct Function {
  /// Sets the values of omitted trailing arguments. Spark includes them in the column name.
  Function& set_default_args(Exprs values);
  /// Sets the column name, as a format string over the arguments' names.
  Function& set_label_format(std::string_view format);
  Function& set_label_formatter(LabelFormatter formatter);
  /// Sets the function's name in the column name, whichever alias is called.
  Function& set_display_name(std::string_view name);
  Function& set_lambda_type_resolver(LambdaTypeResolver resolver);

  Arity arity;
  std::optional<TypeId> first_type{};
  Binder bind{};
  AggregateBinder bind_aggregate{};
  Exprs default_args{};
  LabelFormatter label_formatter{};
  std::string_view display_name{};
  LambdaTypeResolver lambda_type_resolver{};
};

template <class T>
inline constexpr TypeId kTypeOf = T::unsupported_type;
template <class T>
inline constexpr TypeId kTypeOf<std::optional<T>> = kTypeOf<T>;
template <>
inline constexpr TypeId kTypeOf<bool> = TypeId::Boolean;
template <>
inline constexpr TypeId kTypeOf<std::int32_t> = TypeId::Integer;
template <>
inline constexpr TypeId kTypeOf<std::int64_t> = TypeId::Long;
template <>
inline constexpr TypeId kTypeOf<double> = TypeId::Double;
template <>
inline constexpr TypeId kTypeOf<std::string_view> = TypeId::String;
template <>
inline constexpr TypeId kTypeOf<std::string> = TypeId::String;
template <>
inline constexpr TypeId kTypeOf<Bytes> = TypeId::Binary;
template <>
inline constexpr TypeId kTypeOf<Binary> = TypeId::Binary;
template <>
inline constexpr TypeId kTypeOf<Date> = TypeId::Date;
template <>
inline constexpr TypeId kTypeOf<Timestamp> = TypeId::Timestamp;
template <>
inline constexpr TypeId kTypeOf<TimestampNtz> = TypeId::TimestampNtz;

/// The session settings that a row-level body may take as its first parameter.
struct FunctionContext {
  bool ansi;
  TimeZone zone;
};

class FunctionRegistry {
 public:
  static const FunctionRegistry& get_builtin();

  /// `names` holds aliases too, separated by spaces.
  Function& add(std::string_view names, Arity arity, Binder bind);
  Function& add_aggregate(std::string_view names, Arity arity, AggregateBinder bind);

  /// Adds a NULL-propagating function from a row-level lambda, whose C++ types determine the SQL types.
  template <class Body>
  Function& add_scalar(std::string_view names, Body body) {
    return deduce_signature(names, body, &Body::operator());
  }

  const std::vector<const Function*>* find(std::string_view name) const;
  std::vector<std::string> list_names() const;

 private:
  using KernelFunction = Vector (*)(const FunctionContext&, Vectors, std::size_t);

  Function& insert(std::string_view names, Function function);
  Function& add_typed(std::string_view names, std::vector<TypeId> parameters, TypeId result, bool nullable,
                      KernelFunction run);

  template <class Body, class Result, class... In>
  Function& deduce_signature(std::string_view names, Body, Result (Body::*)(In...) const) {
    return add_typed(names, {kTypeOf<In>...}, kTypeOf<Result>, std::is_constructible_v<Result, std::nullopt_t>,
                     [](const FunctionContext&, Vectors args, std::size_t row_count) {
                       return map_rows<In...>(kTypeOf<Result>, args, row_count, Body{});
                     });
  }
  template <class Body, class Result, class... In>
  Function& deduce_signature(std::string_view names, Body, Result (Body::*)(const FunctionContext&, In...) const) {
    return add_typed(names, {kTypeOf<In>...}, kTypeOf<Result>, std::is_constructible_v<Result, std::nullopt_t>,
                     [](const FunctionContext& context, Vectors args, std::size_t row_count) {
                       return map_rows<In...>(kTypeOf<Result>, args, row_count,
                                              [&](In... values) { return Body{}(context, values...); });
                     });
  }

  std::deque<Function> functions_;
  absl::flat_hash_map<std::string, std::vector<const Function*>> by_name_;
};

}  // namespace tenon
