#pragma once

#include "common/settings.hpp"
#include "tenon/types.hpp"

namespace tenon {

/// Returns the type that spark.sql.timestampType selects.
DataType get_default_timestamp_type(const Settings& settings);

/// While it lives, text that this thread parses gives the keyword TIMESTAMP the meaning that it has in `settings`.
/// DataType::fromDDL and the like have no session from which to take it.
class ScopedTimestampType {
 public:
  explicit ScopedTimestampType(const Settings& settings);
  ~ScopedTimestampType();
  ScopedTimestampType(const ScopedTimestampType&) = delete;
  ScopedTimestampType& operator=(const ScopedTimestampType&) = delete;

  /// TypeId::Timestamp outside any scope.
  static TypeId get_current();

 private:
  TypeId previous_;
};

}  // namespace tenon
