#pragma once

#include "connectors/delta/log/actions.hpp"

// Row tracking gives each row an id and a commit version. Tenon assigns fresh ones, also to the rows that it copies or
// updates, which the protocol allows.
namespace tenon::delta {

inline constexpr const char* kRowTrackingDomain = "delta.rowTracking";

/// Sets the properties that name the materialized columns, if `protocol` needs them.
void name_row_tracking_columns(Metadata& metadata, const Metadata& old_metadata, const Protocol& protocol);
bool assigns_row_ids(const Protocol& protocol, const Metadata& metadata);
/// Gives the added files that lack them row ids, and `version` as their commit version. `domain` is the table's latest
/// kRowTrackingDomain.
void assign_row_ids(Actions& actions, const std::optional<DomainMetadata>& domain, std::int64_t version);

}  // namespace tenon::delta
