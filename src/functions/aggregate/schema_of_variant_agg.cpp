#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/variant_schema.hpp"
#include "vector/binary_serializer.hpp"

namespace tenon {
namespace {

class VariantSchemaAccumulator final : public Accumulator {
 public:
  void resize(std::size_t group_count) override { schemas_.resize(group_count); }

  void update(Vectors args, RowIndices group_ids) override {
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      if (!args[0].is_null(row))
        field_count_ += schemas_[group_ids[row]].add_value(VariantView::from_stored(args[0].get_string(row)));
    }
  }

  Vector take_state() override { return format_schemas(BinaryType, serialize_to_string<VariantSchema>); }

  void merge(const Vector& state, RowIndices group_ids) override {
    for (std::size_t row = 0; row < group_ids.size(); ++row) {
      VariantSchema schema;
      BinaryDeserializer(state.get_string(row))(schema);
      field_count_ += schemas_[group_ids[row]].merge(schema);
    }
  }

  Vector finalize() override {
    return format_schemas(StringType, [](const VariantSchema& schema) { return schema.to_string(); });
  }

  std::size_t estimate_byte_count() const override { return (schemas_.size() + field_count_) * sizeof(VariantSchema); }

 private:
  Vector format_schemas(const DataType& type, std::string (*format)(const VariantSchema&)) const {
    VectorBuilder out(type, schemas_.size());
    for (const VariantSchema& schema : schemas_) out.append_string(format(schema));
    return out.finish();
  }

  TrackedVector<VariantSchema> schemas_;
  std::size_t field_count_ = 0;
};

}  // namespace

void register_variant_aggregates(FunctionRegistry& registry) {
  registry.add_aggregate("schema_of_variant_agg", 1, [](CallSite& site) -> AggregateFunction {
    site.require_type(0, TypeId::Variant);
    return {.name = site.name, .type = StringType, .nullable = false, .args = site.args, .create_accumulator = [] {
              return std::make_unique<VariantSchemaAccumulator>();
            }};
  });
}

}  // namespace tenon
