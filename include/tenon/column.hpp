#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tenon/types.hpp"
#include "tenon/value.hpp"

namespace tenon {

namespace ast {
struct Expr;
}
class Operand;
class WindowSpec;

/// An expression over the columns of a DataFrame. Nothing is checked until a DataFrame uses it.
class Column {
 public:
  /// Internal. Programs start from col(), lit(), expr() or a DataFrame's operator[].
  explicit Column(std::shared_ptr<const ast::Expr> expr) : expr_(std::move(expr)) {}
  const std::shared_ptr<const ast::Expr>& tree() const { return expr_; }

  Column alias(const std::string& name) const;
  Column as(const std::string& name) const { return alias(name); }
  Column cast(const DataType& type) const;
  Column cast(std::string_view type) const { return cast(DataType::fromDDL(type)); }
  Column try_cast(const DataType& type) const;
  Column try_cast(std::string_view type) const { return try_cast(DataType::fromDDL(type)); }

  /// SQL's <=>: true when both are NULL.
  Column eqNullSafe(const Operand& other) const;
  Column isNull() const;
  Column isNotNull() const;
  Column isin(const std::vector<Operand>& values) const;
  Column between(const Operand& lower, const Operand& upper) const;
  Column like(const Operand& pattern) const;
  Column ilike(const Operand& pattern) const;
  Column rlike(const Operand& pattern) const;
  Column contains(const Operand& substring) const;
  Column startsWith(const Operand& prefix) const;
  Column endsWith(const Operand& suffix) const;
  Column substr(const Operand& position, const Operand& length) const;

  Column getField(const std::string& name) const;
  /// Return the struct with a field set or added, or without some fields. A dotted name addresses a nested struct.
  Column withField(std::string_view name, const Column& value) const;
  Column dropFields(const std::vector<std::string>& names) const;
  Column getItem(const Operand& key) const;
  Column operator[](const Operand& key) const;

  /// These two continue a when().
  Column when(const Column& condition, const Operand& value) const;
  Column otherwise(const Operand& value) const;
  Column over(const WindowSpec& window) const;

  Column asc() const { return withSortOrder(true, true); }
  Column asc_nulls_first() const { return withSortOrder(true, true); }
  Column asc_nulls_last() const { return withSortOrder(true, false); }
  Column desc() const { return withSortOrder(false, false); }
  Column desc_nulls_first() const { return withSortOrder(false, true); }
  Column desc_nulls_last() const { return withSortOrder(false, false); }

  Column operator!() const;
  Column operator-() const;
  friend Column operator==(const Operand& left, const Operand& right);
  friend Column operator!=(const Operand& left, const Operand& right);
  friend Column operator<(const Operand& left, const Operand& right);
  friend Column operator<=(const Operand& left, const Operand& right);
  friend Column operator>(const Operand& left, const Operand& right);
  friend Column operator>=(const Operand& left, const Operand& right);
  friend Column operator&&(const Operand& left, const Operand& right);
  friend Column operator||(const Operand& left, const Operand& right);
  friend Column operator+(const Operand& left, const Operand& right);
  friend Column operator-(const Operand& left, const Operand& right);
  friend Column operator*(const Operand& left, const Operand& right);
  friend Column operator/(const Operand& left, const Operand& right);
  friend Column operator%(const Operand& left, const Operand& right);

 private:
  Column withSortOrder(bool ascending, bool nullsFirst) const;

  std::shared_ptr<const ast::Expr> expr_;
};

inline namespace functions {

/// "name", "table.name", "struct.field" or "*". Put a name that has a dot in `backquotes`.
Column col(std::string_view name);
Column lit(const Value& value);

}  // namespace functions

/// A parameter that takes a Column, or a constant. A string is a constant.
class Operand {
 public:
  Operand(Column value) : column(std::move(value)) {}
  template <class T>
    requires std::is_constructible_v<Value, T>
  Operand(T value) : column(lit(Value(std::move(value)))) {}

  Column column;
};

/// A parameter that takes a Column, or the name of one. A number is a constant.
class ColumnOrName {
 public:
  ColumnOrName(Column value) : column(std::move(value)) {}
  ColumnOrName(const char* name) : column(col(name)) {}
  ColumnOrName(const std::string& name) : column(col(name)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  ColumnOrName(T value) : column(lit(value)) {}

  Column column;
};

/// A parameter that takes columns or names: in braces, or as a vector of either.
class Columns {
 public:
  Columns() = default;
  Columns(std::initializer_list<ColumnOrName> values) { add(values); }
  Columns(std::vector<Column> values) : columns(std::move(values)) {}
  Columns(const std::vector<std::string>& names) { add(names); }

  std::vector<Column> columns;

 private:
  template <class Range>
  void add(const Range& values) {
    for (const auto& item : values) columns.push_back(ColumnOrName(item).column);
  }
};

template <class... T>
concept ColumnsOrNames = (std::is_constructible_v<ColumnOrName, T> && ...);

}  // namespace tenon
