#include "types/timestamp_type.hpp"

#include <utility>

namespace tenon {
namespace {

thread_local TypeId current_type = TypeId::Timestamp;

}  // namespace

DataType get_default_timestamp_type(const Settings& settings) {
  return settings.get_string("spark.sql.timestampType") == "TIMESTAMP_NTZ" ? TimestampNTZType : TimestampType;
}

ScopedTimestampType::ScopedTimestampType(const Settings& settings)
    : previous_(std::exchange(current_type, get_default_timestamp_type(settings).id())) {}

ScopedTimestampType::~ScopedTimestampType() { current_type = previous_; }

TypeId ScopedTimestampType::get_current() { return current_type; }

}  // namespace tenon
