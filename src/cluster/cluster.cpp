#include "cluster/cluster.hpp"

#include <fmt/format.h>

#include "cluster/fragments.hpp"
#include "execution/execute.hpp"
#include "execution/profile.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "physical/explain.hpp"
#include "physical/planner.hpp"
#include "plan/node_exprs.hpp"

namespace tenon::cluster {
namespace {

/// Keeps an estimated shuffle size within the range of std::size_t.
constexpr double kMaxEstimatedBytes = 1e15;

/// Describes the stages without running them, and returns estimated shuffle sizes.
class ExplainJob : public Job {
 public:
  explicit ExplainJob(const Settings& settings) : settings_(settings) {}

  std::size_t get_slot_count() override { return settings_.thread_count; }
  bool executes_stages() const override { return false; }
  void fetch(const Shuffle&, absl::FunctionRef<bool(std::string)>) override {}
  void record_driver_plan(const PlanPtr& plan, const Exprs& columns) override {
    append_section("In this process", plan, columns);
  }

  Shuffle run(const Stage& stage, const std::vector<Task>& tasks, double estimated_bytes) override {
    const StageOutput& output = stage.output;
    const std::string keys = to_string(get_used_exprs(plan::Sort{output.keys}));
    const std::string destination =
        output.kind == StageOutput::Kind::Collected ? "to this process"
        : output.keys.empty()
            ? "to one partition"
            : fmt::format("by {} of {}", output.kind == StageOutput::Kind::Ranged ? "range" : "hash", keys);
    for (const PlanPtr& plan : stage.plans)
      append_section(fmt::format("Stage {}, on the cluster, {}", stage_count_, destination), plan, stage.columns);
    return {stage_count_++, tasks.size(),
            std::vector(
                output.partition_count,
                static_cast<std::size_t>(std::min(estimated_bytes, kMaxEstimatedBytes)) / output.partition_count + 1)};
  }

  std::string text{kExplainHeading};

 private:
  void append_section(const std::string& heading, const PlanPtr& plan, const Exprs& columns) {
    const Query query{.plan = plan, .columns = columns, .schema = {}, .is_optimized = true};
    text += heading + ":\n" + format_tree(*plan_query(query, settings_).root);
  }

  const Settings& settings_;
  std::size_t stage_count_ = 0;
};

/// Starts Spark's driver when a stage first requires it.
class LazyJob : public Job {
 public:
  explicit LazyJob(const Settings& settings) : settings_(settings) {}

  std::size_t get_slot_count() override { return get_job().get_slot_count(); }
  Shuffle run(const Stage& stage, const std::vector<Task>& tasks, double byte_count) override {
    return get_job().run(stage, tasks, byte_count);
  }
  void fetch(const Shuffle& shuffle, absl::FunctionRef<bool(std::string)> consume) override {
    get_job().fetch(shuffle, consume);
  }

 private:
  Job& get_job() {
    if (!job_) job_ = start_spark_job(settings_);
    return *job_;
  }

  const Settings& settings_;
  std::unique_ptr<Job> job_;
};

void run_stages(const Query& query, Job& job, const Settings& settings,
                absl::FunctionRef<void(const Fragment&, StageRunner&)> finish) {
  StageRunner stage_runner(job, settings);
  finish(distribute(query, stage_runner), stage_runner);
}

}  // namespace

bool is_enabled(const Settings& settings) {
  const std::string master = settings.get("spark.master").value_or("local");
  return master != "local" && !master.starts_with("local[");
}

void write(const Query& query, OrderedWriter& writer, const Settings& settings) {
  LazyJob job(settings);
  run_and_log_query(std::nullopt, settings, [&] {
    run_stages(query, job, settings, [&](const Fragment& last_fragment, StageRunner& stage_runner) {
      stage_runner.collect(last_fragment, query.columns, writer);
    });
  });
}

std::string explain(const Query& query, const Settings& settings) {
  ExplainJob job(settings);
  MaterializingWriter unused(settings);
  run_stages(query, job, settings, [&](const Fragment& last_fragment, StageRunner& stage_runner) {
    stage_runner.collect(last_fragment, query.columns, unused);
  });
  return job.text;
}

}  // namespace tenon::cluster
