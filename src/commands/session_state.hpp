#pragma once

#include <mutex>

#include "analyzer/analyze.hpp"
#include "catalog/session_catalog.hpp"
#include "commands/cache_manager.hpp"

namespace tenon {

class StoredCatalog;
struct ReadRequest;

/// The settings, catalog and caches of one session. Thread-safe.
struct SessionState {
  SessionState();
  ~SessionState();

  /// Returns a copy. Throws if the session has been stopped.
  Settings get_settings() const;
  void update_settings(absl::FunctionRef<void(Settings&)> update);
  void stop();
  bool is_stopped() const;
  AnalyzedRelationPtr analyze(const ast::RelationPtr& relation) const;
  /// Opens files as a table that REFRESH lists again.
  TableProviderPtr open_table(const ReadRequest& request) const;

  const std::unique_ptr<StoredCatalog> stored_catalog;
  SessionCatalog catalog;
  mutable CacheManager caches;

 private:
  mutable std::mutex mutex_;
  Settings settings_;
  bool is_stopped_ = false;
};

using SessionPtr = std::shared_ptr<SessionState>;

/// Returns the context for the analysis of one statement.
AnalysisContext make_analysis_context(const SessionCatalog& catalog);

}  // namespace tenon
