#include "analyzer/analyze.hpp"
#include "cluster/stage.hpp"
#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "udf/worker_call.hpp"
#include "vector/binary_serializer.hpp"

// The serialize functions are found by argument-dependent lookup, so they cannot be in an unnamed namespace.
namespace tenon {
namespace {

/// Writes an expression or a table at its first reference, and only its id at later ones.
struct PlanWriter : BinarySerializer {
  /// Writes the id of `object`. Returns true at its first reference, where the caller must write its content.
  bool write_reference(const void* object) {
    const auto [entry, is_new] = object_ids.try_emplace(object, object_ids.size());
    (*this)(entry->second);
    return is_new;
  }

  absl::flat_hash_map<const void*, std::size_t> object_ids{{nullptr, 0}};
};

struct PlanReader : BinaryDeserializer {
  using BinaryDeserializer::BinaryDeserializer;

  template <class T>
  void read_reference(std::shared_ptr<const T>& object, absl::FunctionRef<std::shared_ptr<const T>()> read) {
    std::size_t object_id = 0;
    (*this)(object_id);
    if (object_id == objects.size()) {
      objects.emplace_back();
      const std::shared_ptr<const T> created = read();
      objects[object_id] = created;
    }
    object = std::static_pointer_cast<const T>(objects[object_id]);
  }

  std::vector<std::shared_ptr<const void>> objects{nullptr};
};

bool is_udf(const BindInfo& bind_info) {
  return bind_info.kind == BindInfo::Kind::Udf || bind_info.kind == BindInfo::Kind::AggregateUdf;
}

/// A call that cannot be rebound occurs only as an argument in a BindInfo, where it is inspected but never evaluated.
std::shared_ptr<const Kernel> recreate_kernel(const Expr& call, Kernel traits,
                                              const std::optional<BindInfo>& bind_info) {
  if (bind_info && is_udf(*bind_info) && !bind_info->name.empty()) {
    const auto run = [worker = WorkerCall::deserialize(bind_info->name)](const Batch& args) {
      return worker.evaluate_scalar(args);
    };
    const ast::UserFunction function{.result = call.type,
                                     .evaluate = run,
                                     .deterministic = traits.deterministic,
                                     .is_aggregate = bind_info->kind == BindInfo::Kind::AggregateUdf};
    return std::make_shared<const Kernel>(make_udf_kernel(std::make_shared<const ast::UserFunction>(function), {}));
  }
  const std::shared_ptr<const Kernel> kernel = rebind_kernel(call, traits.bind_key, bind_info ? &*bind_info : nullptr);
  return kernel ? kernel : std::make_shared<const Kernel>(std::move(traits));
}

std::optional<BindInfo> copy_bind_info(const std::shared_ptr<const BindInfo>& bind_info) {
  return bind_info ? std::optional(*bind_info) : std::nullopt;
}

}  // namespace

void serialize(BinarySerializer& serializer, ExprPtr& expr);
void serialize(BinaryDeserializer& serializer, ExprPtr& expr);

template <class Serializer>
void serialize(Serializer& serializer, BindInfo& bind_info) {
  std::string zone = bind_info.time_zone.name();
  serializer(bind_info.kind, bind_info.ansi, bind_info.case_sensitive, bind_info.last_map_key_wins, zone,
             bind_info.legacy_settings, bind_info.name, bind_info.args, bind_info.arg_names, bind_info.ignore_nulls,
             bind_info.order, bind_info.kernel_index);
  if constexpr (Serializer::kIsDeserializer) bind_info.time_zone = TimeZone::from_name(zone);
}

void serialize(BinarySerializer& serializer, ExprPtr& expr) {
  check_stack_depth();
  if (!static_cast<PlanWriter&>(serializer).write_reference(expr.get())) return;
  serializer(expr->kind, expr->type, expr->nullable, expr->name, expr->id, expr->args);
  if (expr->is_literal()) serializer(expr->value);
  if (const auto& kernel = expr->kernel)
    serializer(kernel->bind_key, kernel->propagates_nulls, kernel->deterministic, kernel->fallible,
               copy_bind_info(kernel->bind_info));
}

void serialize(BinaryDeserializer& serializer, ExprPtr& expr) {
  check_stack_depth();
  static_cast<PlanReader&>(serializer).read_reference<Expr>(expr, [&] {
    Expr created{};
    serializer(created.kind, created.type, created.nullable, created.name, created.id, created.args);
    if (created.is_literal()) serializer(created.value);
    if (created.kind == Expr::Kind::Call) {
      Kernel traits;
      std::optional<BindInfo> bind_info;
      serializer(traits.bind_key, traits.propagates_nulls, traits.deterministic, traits.fallible, bind_info);
      created.kernel = recreate_kernel(created, std::move(traits), bind_info);
    }
    return make_expr(std::move(created));
  });
}

void serialize(BinarySerializer& serializer, TableProviderPtr& table) {
  if (!static_cast<PlanWriter&>(serializer).write_reference(table.get())) return;
  const auto& input = dynamic_cast<const cluster::InputTable&>(*table);
  serializer(input.slot, input.schema(), input.estimate_row_count(), input.blocks);
}

void serialize(BinaryDeserializer& serializer, TableProviderPtr& table) {
  static_cast<PlanReader&>(serializer).read_reference<TableProvider>(table, [&] {
    std::size_t slot = 0;
    StructType schema;
    double row_count = 0;
    std::vector<std::string> blocks;
    serializer(slot, schema, row_count, blocks);
    return std::make_shared<const cluster::InputTable>(slot, std::move(schema), "", row_count, std::move(blocks));
  });
}

template <class Serializer>
void serialize(Serializer& serializer, AggregateFunction& function) {
  std::optional<BindInfo> bind_info = copy_bind_info(function.bind_info);
  serializer(function.name, function.type, function.nullable, function.args, function.is_implicitly_distinct,
             bind_info);
  if constexpr (Serializer::kIsDeserializer)
    function.create_accumulator = bind_info ? rebind_aggregate(*bind_info).create_accumulator : nullptr;
}

template <class Serializer>
void serialize(Serializer& serializer, SortKey& key) {
  serializer(key.value, key.ascending, key.nulls_first);
}

namespace plan {

template <class Serializer>
void serialize(Serializer& serializer, Scan& node) {
  serializer(node.table, node.columns);
}
template <class Serializer>
void serialize(Serializer& serializer, Filter& node) {
  serializer(node.conditions);
}
template <class Serializer>
void serialize(Serializer& serializer, Assignment& node) {
  serializer(node.column, node.value);
}
template <class Serializer>
void serialize(Serializer& serializer, Project& node) {
  serializer(node.assignments);
}
template <class Serializer>
void serialize(Serializer& serializer, AsOf& node) {
  serializer(node.left_time, node.right_time, node.direction, node.allows_equal, node.tolerance);
}
template <class Serializer>
void serialize(Serializer& serializer, Nearest& node) {
  serializer(node.ranking, node.is_similarity, node.match_count);
}
template <class Serializer>
void serialize(Serializer& serializer, JoinOrigin& node) {
  serializer(node.preserves_order);
}
template <class Serializer>
void serialize(Serializer& serializer, Join& node) {
  serializer(node.type, node.conditions, node.mark, node.as_of, node.nearest, node.origin);
}
template <class Serializer>
void serialize(Serializer& serializer, Aggregation& node) {
  serializer(node.column, node.function, node.distinct, node.filter, node.state);
}
template <class Serializer>
void serialize(Serializer& serializer, Aggregate& node) {
  serializer(node.keys, node.aggregations, node.mode);
}
template <class Serializer>
void serialize(Serializer& serializer, Sort& node) {
  serializer(node.keys);
}
template <class Serializer>
void serialize(Serializer& serializer, Limit& node) {
  serializer(node.count, node.offset);
}
template <class Serializer>
void serialize(Serializer& serializer, Union& node) {
  serializer(node.columns, node.sources);
}
template <class Serializer>
void serialize(Serializer& serializer, Expand& node) {
  serializer(node.columns, node.projections);
}
template <class Serializer>
void serialize(Serializer& serializer, Generate& node) {
  serializer(node.collection, node.columns, node.outer);
}
template <class Serializer>
void serialize(Serializer& serializer, FrameBound& node) {
  serializer(node.kind, node.row_offset, node.value, node.key);
}
template <class Serializer>
void serialize(Serializer& serializer, WindowCall& node) {
  serializer(node.column, node.kind, node.function, node.parameter, node.ignore_nulls, node.is_row_frame, node.start,
             node.end, node.filter);
}
template <class Serializer>
void serialize(Serializer& serializer, Window& node) {
  serializer(node.partition_keys, node.order, node.calls);
}

template <class Serializer>
void serialize(Serializer& serializer, MapBatches& node) {
  serializer(node.args, node.columns, node.min_batch_row_count, node.serialized_function, node.is_per_partition);
  bool has_partition_function = static_cast<bool>(node.partition_function);
  serializer(has_partition_function);
  if constexpr (Serializer::kIsDeserializer) {
    const WorkerCall call = WorkerCall::deserialize(node.serialized_function);
    node.function = call;
    if (has_partition_function) node.partition_function = call.get_partition_function();
  }
}

template <class Serializer>
void serialize(Serializer& serializer, Repartition& node) {
  serializer(node.kind, node.count, node.keys);
}
template <class Serializer>
void serialize(Serializer& serializer, NumberRows& node) {
  serializer(node.column, node.first_index);
}
template <class Serializer>
void serialize(Serializer& serializer, SplitPartitions& node) {
  serializer(node.partition_id, node.order, node.first_partition, node.end_partition);
}
template <class Serializer>
void serialize(Serializer& /*serializer*/, Write& /*node*/) {
  throw_error("INTERNAL_ERROR", "A Write node is the output of a stage, and cannot be part of its plan.");
}

}  // namespace plan

void serialize(BinarySerializer& serializer, PlanPtr& plan) {
  check_stack_depth();
  serializer(plan->node.index(), plan->inputs);
  // A node type without a serialize overload fails to compile.
  std::visit([&](const auto& node) { serializer(node); }, plan->node);
}

void serialize(BinaryDeserializer& serializer, PlanPtr& plan) {
  check_stack_depth();
  std::size_t index = 0;
  std::vector<PlanPtr> inputs;
  serializer(index, inputs);
  Plan::Node node;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    ((I == index ? serializer(node.emplace<I>()) : void()), ...);
  }(std::make_index_sequence<std::variant_size_v<Plan::Node>>());
  plan = make_plan(std::move(node), std::move(inputs));
}

namespace cluster {

template <class Serializer>
void serialize(Serializer& serializer, ShuffleRead& read) {
  serializer(read.shuffle_id);
}
template <class Serializer>
void serialize(Serializer& serializer, TaskInput& input) {
  serializer(input.slot, input.serialized_split, input.blocks, input.read);
}

template <class Serializer>
void serialize(Serializer& serializer, Stage& stage) {
  StageOutput& output = stage.output;
  serializer(stage.settings, stage.plans, stage.columns, output.kind, output.partition_count, output.keys,
             output.rejects_null, output.bounds, output.serialized_task_writer, stage.shared_files);
}

bool is_serializable(const Plan& node) {
  const auto requires_driver = [](const ExprPtr& subexpression) {
    if (!subexpression->kernel) return false;
    const BindInfo* bind_info = subexpression->kernel->bind_info.get();
    return bind_info ? is_udf(*bind_info) && bind_info->name.empty()
                     : !rebind_kernel(*subexpression, subexpression->kernel->bind_key, nullptr);
  };
  const auto* map = node.as<plan::MapBatches>();
  return !(map && map->serialized_function.empty()) &&
         std::ranges::none_of(get_used_exprs(node),
                              [&](const ExprPtr& expr) { return any_subexpression(expr, requires_driver); });
}

std::string encode_stage(const Stage& stage) {
  PlanWriter serializer;
  serializer(stage);
  return std::move(serializer.bytes);
}

Stage decode_stage(std::string_view bytes) {
  Stage stage;
  PlanReader{bytes}(stage);
  return stage;
}

std::string encode_task(const Task& task) { return serialize_to_string(task.plan_index, task.inputs); }

Task decode_task(std::string_view bytes) {
  Task task;
  BinaryDeserializer{bytes}(task.plan_index, task.inputs);
  return task;
}

}  // namespace cluster
}  // namespace tenon
