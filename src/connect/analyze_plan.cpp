#include <absl/hash/hash.h>
#include "common/errors.hpp"
#include "common/spark_version.hpp"
#include "connect/requests.hpp"
#include "connect/translator.hpp"
#include "connect/types.hpp"
#include "physical/subplan_reuse.hpp"

namespace tenon::connect {
namespace {

using Request = proto::AnalyzePlanRequest;

std::optional<PlanRegistry::PersistedRelation> find_persisted(const proto::Relation& relation,
                                                              const ClientSession& session) {
  return session.plans.find_persisted(compute_fingerprint(relation, true));
}

void persist_relation(const Request::Persist& request, ClientSession& session) {
  PlanTranslator translator(session);
  const AnalyzedRelationPtr analyzed = translator.translate_dataframe(request.relation()).state()->analyzed;
  if (find_persisted(request.relation(), session) && find_cache_entry(*analyzed)) return;
  proto::StorageLevel level = request.storage_level();
  if (!request.has_storage_level()) {
    level.set_use_disk(true);
    level.set_use_memory(true);
    level.set_deserialized(true);
    level.set_replication(1);
  }
  const std::uint64_t key = compute_fingerprint(request.relation(), true);
  const std::shared_ptr<CacheSlot>& slot = analyzed->plan->cache_slot;
  session.plans.erase_dropped_entries();
  translator.register_cache_slot(request.relation());
  session.plans.add_persisted(
      key, {level, slot, session.state->caches.cache_relation(*analyzed, session.state->get_settings())});
}

/// As in Spark, returns true if the rows are the result of a command, or were sent by the client.
bool is_local_relation(const proto::Relation& relation) {
  return relation.has_local_relation() || relation.has_catalog();
}

}  // namespace

void analyze_plan(const Request& request, ClientSession& session, proto::AnalyzePlanResponse& response) {
  const auto translate_plan = [&](const proto::Plan& plan) {
    if (!plan.has_root()) throw_unsupported(plan, "op_type");
    return PlanTranslator(session).translate_dataframe(plan.root());
  };
  const auto compute_semantic_hash = [&](const proto::Plan& plan) -> std::uint64_t {
    const auto fingerprint = compute_query_fingerprint(translate_plan(plan).state()->analyzed->to_query());
    return fingerprint ? absl::HashOf(*fingerprint) : compute_fingerprint(plan, false);
  };
  switch (request.analyze_case()) {
    case Request::kSchema:
      return to_proto(translate_plan(request.schema().plan()).schema(), *response.mutable_schema()->mutable_schema());
    case Request::kExplain:
      return response.mutable_explain()->set_explain_string(translate_plan(request.explain().plan()).explainString());
    case Request::kTreeString:
      return response.mutable_tree_string()->set_tree_string(
          translate_plan(request.tree_string().plan()).schema().treeString(request.tree_string().level()));
    case Request::kIsLocal:
      translate_plan(request.is_local().plan());
      return response.mutable_is_local()->set_is_local(is_local_relation(request.is_local().plan().root()));
    case Request::kIsStreaming:
      translate_plan(request.is_streaming().plan());
      return response.mutable_is_streaming()->set_is_streaming(false);
    case Request::kInputFiles: {
      auto& files = *response.mutable_input_files();
      for (const std::string& file : translate_plan(request.input_files().plan()).inputFiles()) files.add_files(file);
      return;
    }
    case Request::kSparkVersion: return response.mutable_spark_version()->set_version(kSparkVersion);
    case Request::kDdlParse:
      return to_proto(DataType::parse(request.ddl_parse().ddl_string()),
                      *response.mutable_ddl_parse()->mutable_parsed());
    case Request::kJsonToDdl:
      return response.mutable_json_to_ddl()->set_ddl_string(
          StructType(DataType::parse(request.json_to_ddl().json_string()).fields()).toDDL());
    case Request::kSameSemantics:
      return response.mutable_same_semantics()->set_result(
          compute_semantic_hash(request.same_semantics().target_plan()) ==
          compute_semantic_hash(request.same_semantics().other_plan()));
    case Request::kSemanticHash:
      return response.mutable_semantic_hash()->set_result(
          static_cast<std::int32_t>(compute_semantic_hash(request.semantic_hash().plan())));
    case Request::kPersist: response.mutable_persist(); return persist_relation(request.persist(), session);
    case Request::kUnpersist:
      response.mutable_unpersist();
      if (const auto persisted = find_persisted(request.unpersist().relation(), session))
        drop_cache_entry(*persisted->entry);
      session.plans.erase_dropped_entries();
      return;
    case Request::kGetStorageLevel: {
      proto::StorageLevel& level = *response.mutable_get_storage_level()->mutable_storage_level();
      level.set_replication(1);
      if (const auto persisted = find_persisted(request.get_storage_level().relation(), session))
        level = persisted->level;
      return;
    }
    default: throw_unsupported(request, "analyze");
  }
}

}  // namespace tenon::connect
