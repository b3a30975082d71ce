#pragma once

#include "catalog/ordered_writer.hpp"
#include "catalog/table_provider.hpp"
#include "execution/expressions.hpp"
#include "runtime/task_context.hpp"

// A pipeline pushes batches from a source through transforms into a sink. Each morsel of its source is one task.
namespace tenon {

/// Passes any number of batches to `next` for `batch`, and returns whether it needs more input. It is called
/// concurrently. `worker` is below `settings.thread_count`, and is fixed for a morsel.
using Transform = std::function<bool(Batch batch, std::size_t worker, BatchConsumer next)>;

struct PipelineOperator {
  std::shared_ptr<const Transform> push;
  /// It receives an empty batch at the end of each morsel.
  bool requires_flush;
  /// The index of the pipeline's first morsel in the list that the transform was added to.
  std::size_t first_morsel;
  OperatorMetrics* metrics = get_task_context().metrics;
};

struct Pipeline {
  MorselSource source;
  std::vector<PipelineOperator> transforms{};
  /// It starts only after the preceding pipelines have finished. Otherwise it overlaps with them.
  bool depends_on_previous = false;
  /// Its rows are not in the order of the input that they come from.
  bool is_reordered = false;
  /// Set if its morsels are partitions, whose ids start here.
  std::optional<std::size_t> first_partition{};
  OperatorMetrics* metrics = get_task_context().metrics;
};

/// The concatenated rows of its pipelines. Morsel indices count through all of them.
using PipelineList = std::vector<Pipeline>;

PipelineList add_transform(PipelineList pipelines, Transform transform, bool requires_flush = false);
/// Replaces the columns of `layout` by `exprs`.
PipelineList add_projection(PipelineList pipelines, const Exprs& exprs, const Layout& layout, const Settings& settings);
/// Appends a column of make_row_ids.
PipelineList add_row_ids(PipelineList pipelines, const Settings& settings);
/// Concatenates the batches of each morsel until they have `row_count` rows, or reach get_max_batch_bytes().
PipelineList coalesce_batches(PipelineList pipelines, std::size_t row_count, const Settings& settings);

/// Returns BIGINT values that increase with the morsel index, and then with the row index in the morsel.
Vector make_row_ids(std::size_t morsel, std::size_t first_row, std::size_t row_count);
std::size_t count_morsels(const PipelineList& pipelines);
double estimate_row_count(const PipelineList& pipelines);

class Sink {
 public:
  virtual ~Sink() = default;

  /// Returns whether the sink needs more input. A sink that must wait does so in a ScopedBlockingRegion.
  virtual bool consume(Batch batch, std::size_t morsel, std::size_t worker) = 0;
  /// Called once for each morsel that was started. `is_complete` is false if its task threw.
  virtual void end_morsel(std::size_t /*morsel*/, std::size_t /*worker*/, bool /*is_complete*/) {}
};

/// A small input runs on the calling thread alone, so that its results have the same order in every run.
void run_pipelines(const PipelineList& pipelines, Sink& sink, const Settings& settings);
/// Returns every batch, in order.
std::vector<Batch> collect_batches(const PipelineList& pipelines, const Settings& settings);
/// Does not call `writer.finish()`.
void write_in_order(const PipelineList& pipelines, OrderedWriter& writer, const Settings& settings);

}  // namespace tenon
