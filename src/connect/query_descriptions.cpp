#include "connect/query_descriptions.hpp"

#include "common/strings.hpp"
#include "connect/translator.hpp"

namespace tenon::connect {
namespace {

std::string truncate_sql(const std::string& text) {
  constexpr std::size_t kMaxLength = 10'000;
  return text.substr(0, get_character_offset(text, kMaxLength));
}

std::string describe_relation(const proto::Relation& relation, int remaining_depth = 8) {
  if (relation.has_sql()) return truncate_sql(relation.sql().query());
  const auto* kind = relation.GetDescriptor()->FindFieldByNumber(relation.rel_type_case());
  if (!kind || remaining_depth == 0) return "…";
  const proto::Relation* input = relation.has_join() ? &relation.join().left() : find_input_relation(relation);
  return (input ? describe_relation(*input, remaining_depth - 1) + " → " : "") + std::string(kind->name());
}

}  // namespace

std::string describe_plan(const proto::Plan& plan) {
  const proto::Command& command = plan.command();
  if (command.has_write_operation()) return describe_relation(command.write_operation().input()) + " → write";
  if (command.has_checkpoint_command())
    return describe_relation(command.checkpoint_command().relation()) + " → checkpoint";
  return describe_relation(command.has_sql_command() ? command.sql_command().input() : plan.root());
}

}  // namespace tenon::connect
