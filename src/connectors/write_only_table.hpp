#pragma once

#include "catalog/table_provider.hpp"
#include "catalog/table_writer.hpp"

namespace tenon {

using BeginWriteFunction = std::function<std::unique_ptr<TableWriter>(const WriteSpec&, const Settings&)>;

/// Returns a table for a destination that has no schema or rows of its own, such as a path that may not exist yet. It
/// accepts any WriteSpec::schema that `begin_write` does.
TableProviderPtr make_write_only_table(std::string description, BeginWriteFunction begin_write);

}  // namespace tenon
