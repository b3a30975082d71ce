#pragma once

#include "analyzer/scope.hpp"
#include "catalog/write_spec.hpp"
#include "plan/ast.hpp"

namespace tenon {

/// Lets a connector run queries as part of a command: in its session, with its contracts, and on its cluster.
class QueryRunner {
 public:
  virtual ~QueryRunner() = default;

  virtual const Settings& get_settings() const = 0;
  virtual AnalyzedRelationPtr analyze(const ast::RelationPtr& relation) const = 0;
  /// For a small result.
  virtual std::vector<Batch> collect(const ast::RelationPtr& relation) const = 0;
  /// Writes `rows` through `destination`'s TableWriter, and commits it. It sets `spec.schema`. With
  /// `observes_partitions`, each Spark partition of `rows` is written separately.
  virtual void write(const ast::RelationPtr& rows, TableProviderPtr destination, WriteSpec spec,
                     bool observes_partitions) const = 0;
};

}  // namespace tenon
