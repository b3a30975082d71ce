#pragma once

#include "analyzer/analyzer.hpp"
#include "catalog/catalog_records.hpp"

namespace tenon {

/// Returns the columns of the persistent `view` from `query`, which is its text as it resolves now. The tables under a
/// view can change, so this selects the recorded columns by name, and converts them as the view's schema mode says.
AnalyzedRelationPtr apply_view_schema(const AnalyzedRelationPtr& query, const TableRecord& view,
                                      const QueryScope& context);

}  // namespace tenon
