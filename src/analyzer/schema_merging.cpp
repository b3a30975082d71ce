#include <algorithm>

#include "analyzer/store_assignment.hpp"
#include "common/errors.hpp"

namespace tenon {
namespace {

class SchemaMerger {
 public:
  SchemaMerger(bool matches_by_name, const Settings& settings, const LeafTypeMerger& merge_leaf_types)
      : matches_by_name_(matches_by_name), settings_(settings), merge_leaf_types_(merge_leaf_types) {}

  std::vector<StructField> merge_fields(std::vector<StructField> fields, const std::vector<StructField>& source_fields,
                                        bool is_by_name) {
    const std::size_t target_count = fields.size();
    for (std::size_t i = 0; i < source_fields.size(); ++i) {
      const StructField& source = source_fields[i];
      const std::size_t index = is_by_name ? find_index(fields, source.name) : i;
      if (index >= target_count) {
        fields.push_back({source.name, make_nullable(source.dataType), true, source.metadata});
        continue;
      }
      path_.push_back(fields[index].name);
      fields[index].dataType = merge_types(fields[index].dataType, source.dataType);
      path_.pop_back();
    }
    if (fields.size() > target_count) check_unique_names(StructType(fields).fieldNames(), settings_);
    return fields;
  }

 private:
  std::size_t find_index(const std::vector<StructField>& fields, const std::string& name) const {
    const auto has_name = [&](const StructField& field) { return settings_.is_same_name(field.name, name); };
    return static_cast<std::size_t>(std::ranges::find_if(fields, has_name) - fields.begin());
  }

  DataType merge_types(const DataType& target, const DataType& source) {
    check_stack_depth();
    if (!is_nested(target) || target.id() != source.id())
      return merge_leaf_types_ ? merge_leaf_types_(target, source, path_) : target;
    return target.withFields(
        merge_fields(target.fields(), source.fields(), matches_by_name_ && target == TypeId::Struct));
  }

  bool matches_by_name_;
  const Settings& settings_;
  const LeafTypeMerger& merge_leaf_types_;
  std::vector<std::string> path_;
};

}  // namespace

StructType merge_schemas(const StructType& target, const StructType& source, bool matches_by_name,
                         const Settings& settings, const LeafTypeMerger& merge_leaf_types) {
  SchemaMerger merger(matches_by_name, settings, merge_leaf_types);
  return StructType(merger.merge_fields(target.fields, source.fields, matches_by_name));
}

}  // namespace tenon
