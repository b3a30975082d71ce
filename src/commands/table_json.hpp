#pragma once

#include "commands/statement_results.hpp"
#include "commands/table_description.hpp"

// The results of DESCRIBE ... AS JSON.
namespace tenon {

/// `partition` is empty unless one partition is described.
std::string format_table_json(const TableDescription& table, const TableDetails& partition, const Settings& settings);
StatementResult make_json_result(const std::string& json);

}  // namespace tenon
