#pragma once

#include <string_view>

#include "tenon/types.hpp"

// A table may have one field that describes where each row comes from. A query can name it, but `*` omits it.
namespace tenon {

inline constexpr std::string_view kMetadataColumnName = "_metadata";
/// The StructField::metadata of that field. No query sees it.
inline constexpr std::string_view kMetadataFieldMarker = R"({"tenon.metadataColumn":true})";

inline bool is_metadata_field(const StructField& field) { return field.metadata == kMetadataFieldMarker; }

}  // namespace tenon
