#include "support/random_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon::test {
namespace {

template <class MakeValue>
Domain make_domain(std::string type, int count, MakeValue make_value) {
  Domain domain{std::move(type), {}};
  for (int i = 0; i < count; ++i) domain.values.emplace_back(make_value(i));
  return domain;
}

}  // namespace

const std::vector<Domain>& get_domains() {
  static const std::vector<Domain> kDomains{
      {"boolean", {false, true}},
      {"tinyint", {-128, -1, 0, 1, 127}},
      {"bigint", {INT64_MIN, INT64_MIN + 1, -1, 0, INT64_MAX - 1, INT64_MAX}},
      {"double", {-HUGE_VAL, -1.5, 0.0, 1e-300, 2.5, HUGE_VAL, std::nan("")}},
      {"binary", {Binary{""}, Binary{{'\0'}}, Binary{{'\0', '\0'}}, Binary{"a"}, Binary{{'a', '\0'}}, Binary{"\xFF"}}},
      {"array<int>", {Array{}, Array{nullptr}, Array{1}, Array{1, nullptr}, Array{1, 2}, Array{2}}},
      {"struct<a:int,b:string>", {Row{nullptr, nullptr}, Row{nullptr, "x"}, Row{1, nullptr}, Row{1, "x"}, Row{2, ""}}},
      make_domain("smallint", 300, [](int i) { return i - 150; }),
      make_domain("int", 300, [](int i) { return i * 40; }),
      make_domain("bigint", 300, [](int i) { return (i - 150) * 60'000'000'000'000'123; }),
      make_domain("float", 300, [](int i) { return static_cast<float>(i - 150) / 8; }),
      make_domain("decimal(9,2)", 300, [](int i) { return Decimal{i - 150, 2}; }),
      make_domain(
          "decimal(38,3)", 300,
          [](int i) { return Decimal{static_cast<__int128_t>(i - 150) * (static_cast<__int128_t>(1) << 63), 3}; }),
      make_domain("date", 300, [](int i) { return Date{i - 150}; }),
      make_domain("timestamp", 300, [](int i) { return Timestamp{i * 86'400'000'001}; }),
      make_domain("string", 300, [](int i) { return i == 0 ? "" : fmt::format("{:03}", i); }),
      make_domain("string", 300,
                  [](int i) { return fmt::format("a key that differs late {:03}{}", i, i % 2 ? "é" : ""); }),
  };
  return kDomains;
}

DataFrame ModelTable::to_dataframe(const SparkSession& spark) const {
  std::string ddl = "id int";
  for (std::size_t i = 0; i < domains.size(); ++i) ddl += fmt::format(", k{} {}", i, domains[i]->type);
  std::vector<Row> boxed_rows;
  for (const std::vector<ValueIndex>& row : rows) {
    std::vector<Value> values{static_cast<int>(boxed_rows.size())};
    for (std::size_t i = 0; i < row.size(); ++i)
      values.push_back(row[i] == kNull ? Value() : domains[i]->values[static_cast<std::size_t>(row[i])]);
    boxed_rows.emplace_back(std::move(values));
  }
  return spark.createDataFrame(boxed_rows, ddl);
}

std::uint64_t generate_seed() { return *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>())); }

SparkSession RandomGenerator::make_random_session() {
  const SparkSession spark = make_session(choose({1, 3, 16, 64}), choose({1, 2, 3, 7, 4096}));
  if (one_in(3)) spark.conf().set("spark.tenon.memoryLimit", choose<const char*>({"1k", "40k", "400k"}));
  return spark;
}

std::vector<const Domain*> RandomGenerator::choose_domains() {
  std::vector<const Domain*> selected_domains(choose({1U, 1U, 1U, 2U, 2U, 3U}));
  for (const Domain*& domain : selected_domains) domain = &get_domains()[next_index(get_domains().size())];
  return selected_domains;
}

ModelTable RandomGenerator::make_table(const std::vector<const Domain*>& domains) {
  ModelTable table{domains, std::vector<std::vector<ValueIndex>>(next_index(choose({2U, 12U, 60U, 300U})))};
  for (const Domain* domain : domains) {
    std::vector<ValueIndex> value_indices(std::min(domain->values.size(), choose<std::size_t>({3, 20, 300, 300})));
    std::iota(value_indices.begin(), value_indices.end(), 0);
    std::ranges::shuffle(value_indices, random_);
    const bool is_round_robin = one_in(2);
    const auto null_odds = choose<std::size_t>({2, 10, SIZE_MAX, SIZE_MAX});
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      table.rows[row].push_back(
          one_in(null_odds)
              ? kNull
              : value_indices[is_round_robin ? row % value_indices.size() : next_index(value_indices.size())]);
    }
  }
  return table;
}

}  // namespace tenon::test
