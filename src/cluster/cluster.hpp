#pragma once

#include "catalog/ordered_writer.hpp"
#include "plan/plan.hpp"

// Runs queries on a Spark cluster. Spark schedules tasks, shuffles blocks and retries; Tenon computes every row.
namespace tenon::cluster {

/// Whether `spark.master` names a cluster.
bool is_enabled(const Settings& settings);

/// Collects the result into `writer` on the driver, and calls writer.finish() on success.
void write(const Query& query, OrderedWriter& writer, const Settings& settings);
std::string explain(const Query& query, const Settings& settings);

/// The entry point of an executor's worker: runs tasks from standard input, one at a time, until it is closed.
[[noreturn]] void serve_tasks();

}  // namespace tenon::cluster
