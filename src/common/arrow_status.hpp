#pragma once

#include <arrow/result.h>

#include "common/errors.hpp"

namespace tenon {

inline void check_arrow_status(const arrow::Status& status) {
  if (!status.ok()) throw_error("ARROW_ERROR", "{}", status.message());
}

template <class T>
T unwrap(arrow::Result<T> result) {
  check_arrow_status(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace tenon
