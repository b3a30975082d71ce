#include "analyzer/joins.hpp"
#include "common/errors.hpp"

// The hint `expect` on the result of a join applies to that join. On any other DataFrame it applies to the next join,
// and until then is a filter that throws when evaluated, so that a contract is never silently dropped.
namespace tenon {
namespace {

constexpr std::string_view kPendingContractMarker = "expect";

bool is_result_of_join(const AnalyzedRelation& relation) {
  return relation.sources.size() == 2 ||
         (relation.sources.size() == 1 && relation.is_hinted && is_result_of_join(*relation.sources[0]));
}

PlanPtr attach_contracts(const PlanPtr& plan, const ast::Names& contracts) {
  const auto* join = plan->as<plan::Join>();
  if (!join || !join->origin)
    return with_inputs(plan, [&] {
      std::vector<PlanPtr> inputs = plan->inputs;
      inputs.at(0) = attach_contracts(inputs.at(0), contracts);
      return inputs;
    }());
  plan::Join bound = *join;
  for (plan::JoinOrigin& origin = *bound.origin; const std::string& contract : contracts)
    origin.contracts.push_back(normalize_contract_name(contract));
  return make_plan(std::move(bound), plan->inputs);
}

PlanPtr extract_pending_contracts(const PlanPtr& plan, std::vector<std::string>& contracts) {
  check_stack_depth();
  const auto* filter = plan->as<plan::Filter>();
  if (filter && filter->conditions[0]->is_call(kPendingContractMarker)) {
    contracts.push_back(filter->conditions[0]->kernel->bind_key);
    return extract_pending_contracts(plan->input(), contracts);
  }
  return plan->inputs.size() == 1 ? with_inputs(plan, {extract_pending_contracts(plan->input(), contracts)}) : plan;
}

}  // namespace

AnalyzedRelationPtr analyze_expect(const ast::Expect& expect, const AnalyzedRelationPtr& input) {
  if (expect.contracts.empty()) normalize_contract_name("");
  AnalyzedRelation result = *derive_relation(input, input->plan);
  result.is_hinted = true;
  if (is_result_of_join(*input)) {
    result.plan = attach_contracts(input->plan, expect.contracts);
    return make_analyzed(std::move(result));
  }
  const auto throw_misplaced = [](const Exprs&, const Bindings&) -> Vector {
    throw_error("JOIN_CONTRACT_MISPLACED",
                "The hint `expect` belongs on the result of a join or on one of its inputs.");
  };
  for (const std::string& contract : expect.contracts) {
    const Kernel kernel{.lazy = throw_misplaced, .bind_key = normalize_contract_name(contract), .deterministic = false};
    result.plan =
        make_filter_plan(result.plan, {make_call(std::string(kPendingContractMarker), BooleanType, {}, kernel)});
  }
  return make_analyzed(std::move(result));
}

AnalyzedRelationPtr extract_contracts(const AnalyzedRelationPtr& operand, std::vector<std::string>& contracts) {
  const PlanPtr plan = extract_pending_contracts(operand->plan, contracts);
  return plan == operand->plan ? operand : derive_relation(operand, plan);
}

}  // namespace tenon
