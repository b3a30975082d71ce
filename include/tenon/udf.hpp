#pragma once

#include <functional>
#include "tenon/column.hpp"
#include "tenon/encoder.hpp"

namespace tenon {

namespace ast {
struct UserFunction;
}
struct SessionState;

/// A C++ function as a scalar function of columns. It is called from several threads at once.
class UserDefinedFunction {
 public:
  /// The arguments are cast to `parameters`, and reach `body` as one row.
  UserDefinedFunction(std::vector<DataType> parameters, DataType result, std::function<Value(const Row&)> body);

  /// For a function that can give different results for the same arguments: it then runs once for each row.
  UserDefinedFunction asNondeterministic() const;

  Column operator()(const Columns& args) const;
  template <ColumnsOrNames... T>
  Column operator()(const T&... args) const {
    return (*this)(Columns{args...});
  }

 private:
  friend class UDFRegistration;

  std::shared_ptr<const ast::UserFunction> function_;
};

inline namespace functions {

/// The C++ types give the SQL types, as in encoder.hpp. NULL for a parameter that is not a std::optional gives NULL.
template <class Result, class... Parameter>
UserDefinedFunction udf(std::function<Result(Parameter...)> body) {
  const auto call = [body]<std::size_t... I>(const Row& args, std::index_sequence<I...>) -> Value {
    if (((args[I].isNull() && !std::is_constructible_v<std::decay_t<Parameter>, std::nullopt_t>) || ...))
      return nullptr;
    return Encoder<Result>::encode(body(Encoder<std::decay_t<Parameter>>::decode(args[I])...));
  };
  return {{Encoder<std::decay_t<Parameter>>::type()...}, Encoder<Result>::type(), [call](const Row& args) {
            return call(args, std::index_sequence_for<Parameter...>{});
          }};
}

template <class Function>
UserDefinedFunction udf(Function body) {
  return udf(std::function(std::move(body)));
}

}  // namespace functions

/// The result of SparkSession::udf.
class UDFRegistration {
 public:
  explicit UDFRegistration(std::shared_ptr<SessionState> session) : session_(std::move(session)) {}

  /// Spark's `register`, which is a keyword in C++. Makes `function` callable from SQL, replacing any function named
  /// `name`.
  UserDefinedFunction register_(const std::string& name, UserDefinedFunction function) const;
  template <class Function>
  UserDefinedFunction register_(const std::string& name, Function body) const {
    return register_(name, udf(std::move(body)));
  }

 private:
  std::shared_ptr<SessionState> session_;
};

}  // namespace tenon
