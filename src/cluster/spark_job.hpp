#pragma once

#include "cluster/stage.hpp"
#include "udf/worker_host.hpp"

namespace tenon::cluster {

/// A stage's output. Spark stores it, and recomputes it if it is lost.
struct Shuffle {
  std::size_t get_byte_count() const;
  ShuffleRead make_read(std::size_t first_partition, std::size_t end_partition) const {
    return {id, 0, task_count, first_partition, end_partition};
  }

  std::size_t id = 0;
  std::size_t task_count = 0;
  /// The compressed size of each partition, which Spark reports to within 10%.
  std::vector<std::size_t> sizes;
};

/// Runs the stages of one query.
class Job {
 public:
  virtual ~Job() = default;

  /// How many tasks the cluster can run at once.
  virtual std::size_t get_slot_count() = 0;
  /// `estimated_bytes` is used only by a job that does not execute stages.
  virtual Shuffle run(const Stage& stage, const std::vector<Task>& tasks, double estimated_bytes) = 0;
  /// Passes the blocks of `shuffle` to `consume` in task order, until it returns false.
  virtual void fetch(const Shuffle& shuffle, absl::FunctionRef<bool(std::string)> consume) = 0;
  /// Called for each plan that runs on the driver.
  virtual void record_driver_plan(const PlanPtr& /*plan*/, const Exprs& /*columns*/) {}
  virtual bool executes_stages() const { return true; }
};

/// Starts Spark's driver unless one is running for these settings. Destroying the job cancels its tasks and frees its
/// shuffles.
std::unique_ptr<Job> start_spark_job(const Settings& settings);

}  // namespace tenon::cluster
