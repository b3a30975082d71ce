#include "plan/table_command.hpp"

namespace tenon::ast {

void add_common_tables(TableCommand& command, const With& with) {
  const auto add_to_query = [&](auto& statement) {
    if constexpr (requires { statement.query; }) {
      if (statement.query) statement.query = make_relation(with, {statement.query});
    }
  };
  std::visit(add_to_query, command.node);
  if (auto* multiple = std::get_if<MultiInsert>(&command.node)) {
    for (auto& insert : multiple->inserts) std::visit(add_to_query, insert);
  }
}

}  // namespace tenon::ast
