#include <fmt/format.h>

#include "common/strings.hpp"
#include "formats/json/json_writer.hpp"
#include "tenon/report.hpp"

namespace tenon {
namespace {

std::string to_json(const std::string& text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

std::string to_json(const JoinReport::NearMiss& near_miss) {
  return fmt::format(R"({{"cause":{},"rows":{},"key":{},"otherKey":{}}})", to_json(near_miss.cause), near_miss.rows,
                     to_json(near_miss.key), to_json(near_miss.otherKey));
}

std::string to_json(const JoinReport::RepeatedKey& key) {
  return fmt::format(R"({{"key":{},"leftRows":{},"rightRows":{},"pairs":{}}})", to_json(key.key), key.leftRows,
                     key.rightRows, key.pairs);
}

std::string to_json(const JoinReport::MergingCast& cast);
std::string to_json(const JoinReport::Join& join);

template <class T>
std::string to_json(const std::vector<T>& items) {
  std::vector<std::string> elements;
  for (const T& item : items) elements.push_back(to_json(item));
  return "[" + join_strings(elements, ",") + "]";
}

std::string to_json(const JoinReport::MergingCast& cast) {
  return fmt::format(R"({{"cast":{},"keys":{},"key":{},"values":{}}})", to_json(cast.cast), cast.keys,
                     to_json(cast.key), to_json(cast.values));
}

std::string to_json(const JoinReport::Side& side) {
  return fmt::format(
      R"({{"name":{},"keyColumns":{},"rows":{},"matched":{},"unmatched":{},"nullKeys":{},"multiplied":{},)"
      R"("unmatchedKeys":{},"nearMisses":{},"mergingCasts":{}}})",
      to_json(side.name), to_json(side.keyColumns), side.rows, side.matched, side.unmatched, side.nullKeys,
      side.multiplied, to_json(side.unmatchedKeys), to_json(side.nearMisses), to_json(side.mergingCasts));
}

std::string to_json(const JoinReport::Join& join) {
  const std::string common_members =
      fmt::format(R"("type":{},"condition":{})", to_json(join.type), to_json(join.condition));
  if (!join.skipped.empty()) return fmt::format(R"({{{},"skipped":{}}})", common_members, to_json(join.skipped));
  return fmt::format(R"({{{},"rowsOut":{},"relationship":{},"left":{},"right":{},"repeatedKeys":{}}})", common_members,
                     join.rowsOut, to_json(join.relationship), to_json(join.left), to_json(join.right),
                     to_json(join.repeatedKeys));
}

}  // namespace

std::string JoinReport::json() const { return R"({"joins":)" + to_json(joins) + "}"; }

}  // namespace tenon
