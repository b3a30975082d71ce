#pragma once

#include "cluster/fragments.hpp"

namespace tenon::cluster {

/// Runs `write` and commits it, and returns a fragment with no rows. Tasks write the rows if the table allows it, and
/// otherwise the driver does. `distribute_input` is not called if the save mode skips or fails the write.
Fragment distribute_write(const plan::Write& write, absl::FunctionRef<Fragment()> distribute_input,
                          StageRunner& stage_runner);

/// The executor's side. Writes the rows of `query`, and returns the task's commit message as one row.
Batch run_write_task(const Query& query, std::string_view serialized_task_writer, std::size_t task_index,
                     const Settings& settings);

}  // namespace tenon::cluster
