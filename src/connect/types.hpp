#pragma once

#include "connect/protocol.hpp"
#include "plan/ast.hpp"

namespace tenon::connect {

DataType from_proto(const proto::DataType& type);
void to_proto(const DataType& type, proto::DataType& out);
void to_proto(const StructType& schema, proto::DataType& out);

/// Returns a constant vector with one row.
Vector from_proto(const proto::Expression::Literal& literal);
void to_proto(const Vector& values, std::size_t row, proto::Expression::Literal& out);

}  // namespace tenon::connect
