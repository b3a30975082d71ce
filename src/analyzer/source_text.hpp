#pragma once

#include "analyzer/analyze.hpp"
#include "formats/csv/source_format.hpp"

// Follows the columns of files that are read with the command's defaults through a plan, to their text in the file.
namespace tenon {

/// What is known about a value that comes unchanged from such a file.
struct SourceText {
  /// The text in the file. Null if casting the value to STRING gives it.
  ExprPtr text{};
  SourceFormat format{};
};

class SourceTextTracer {
 public:
  SourceTextTracer(const AnalysisContext& analysis_context, const Settings& settings)
      : analysis_context_(analysis_context), settings_(settings) {}

  /// Returns `plan` with source text as more columns, and with `rule` applied to each node from the bottom up. `rule`
  /// can trace the columns of its node. Cached rows that a second computation would not repeat are left as they are.
  PlanPtr transform(const PlanPtr& plan, absl::FunctionRef<PlanPtr(const PlanPtr&)> rule);
  /// Returns nullopt for a computed value, and for one from any other table.
  std::optional<SourceText> trace(const ExprPtr& value) const;
  /// Returns the source text of `value` if it has one, or else `value` as a string.
  ExprPtr get_text(const ExprPtr& value) const;

 private:
  /// Records the sources of the columns that the top node of `plan` defines.
  PlanPtr add_text_columns(const PlanPtr& plan);
  void record_scan(const plan::Scan& scan);
  std::optional<SourceText> trace_coalesce(Exprs values) const;
  /// Returns the source of a value that is any one of `values`, with no `text`.
  std::optional<SourceText> merge_sources(const Exprs& values) const;
  /// For a Union or an Expand, in which each row of `sources` gives values for `columns`.
  void add_merged_columns(Exprs& columns, std::vector<Exprs>& sources);
  bool has_source_text(const ExprPtr& value) const;

  const AnalysisContext& analysis_context_;
  const Settings& settings_;
  absl::flat_hash_map<ColumnId, SourceText> sources_;
};

ExprPtr strip_implicit_casts(ExprPtr value);

/// Returns `relation` with the source text, as STRING, in place of each column that comes unchanged from a CSV file and
/// whose name `is_selected` accepts. A column that an explicit option converts keeps its values.
AnalyzedRelationPtr restore_source_text(const AnalyzedRelationPtr& relation,
                                        absl::FunctionRef<bool(const std::string&)> is_selected,
                                        const AnalysisContext& analysis_context, const Settings& settings);

/// Rewrites each equality that has a key from such a file, so that keys with the same text match whatever type each
/// side has, and numbers and dates match by value across spellings.
AnalyzedRelationPtr align_text_keys(const AnalyzedRelationPtr& relation, const AnalysisContext& analysis_context,
                                    const Settings& settings);

}  // namespace tenon
