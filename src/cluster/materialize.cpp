#include "cluster/materialize.hpp"

#include "cluster/cluster.hpp"
#include "execution/spill/materialized_rows.hpp"

namespace tenon {

SpillableBatches materialize_on_master(const Query& query, const Settings& settings) {
  if (!cluster::is_enabled(settings)) return materialize_query(query, settings);
  MaterializingWriter writer(settings);
  cluster::write(query, writer, settings);
  return std::move(writer.batches);
}

}  // namespace tenon
