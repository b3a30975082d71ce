#include <fmt/format.h>

#include "common/strings.hpp"
#include "support/random_tables.hpp"

namespace tenon::test {
namespace {

std::string generate_scalar(RandomGenerator& choose_generator) {
  return choose_generator.choose<std::string>({"null", "1", "-0", "9223372036854775807", "9223372036854775808", "1.5",
                                               "2e3", "1e999", "123456789012345678901234567890", "NaN", "true",
                                               R"("a")", R"("2020-01-02 03:04:05")"});
}

/// Most choices come from `common_generator` and a few from `mutation_generator`, so that records differ only slightly.
std::string generate_json(RandomGenerator& common_generator, RandomGenerator& mutation_generator, int depth) {
  const auto choose_generator = [&]() -> RandomGenerator& {
    return mutation_generator.one_in(12) ? mutation_generator : common_generator;
  };
  const std::size_t kind = depth == 0 ? 0 : depth == 3 ? 2 : choose_generator().next_index(4);
  if (kind >= 2) return generate_scalar(choose_generator());
  std::vector<std::string> members(choose_generator().next_index(4));
  for (std::string& member : members) {
    if (kind == 0) member = choose_generator().choose<std::string>({R"("a":)", R"("\u0061":)", R"("b":)", R"("c":)"});
    member += generate_json(common_generator, mutation_generator, depth + 1);
  }
  return (kind == 0 ? "{" : "[") + join_strings(members, ",") + (kind == 0 ? "}" : "]");
}

RC_GTEST_PROP(JsonProperty, SchemaIsIndependentOfFileBoundaries, ()) {
  const std::uint64_t seed = generate_seed();
  RandomGenerator mutation_generator(seed + 1);
  const TempDirectory directory;
  std::string lines;
  for (int i = 0; i < 6; ++i) {
    RandomGenerator common_generator(seed);
    const std::string record = generate_json(common_generator, mutation_generator, 0);
    directory.write_file(fmt::format("apart/{}.json", i), record);
    lines += record + "\n";
  }
  const std::string option =
      mutation_generator.choose<std::string>({"none", "prefersDecimal", "inferTimestamp", "primitivesAsString"});
  const auto infer_schema = [&](const std::string& path) {
    return make_session().read().option(option, true).json(path).schema().simpleString();
  };
  RC_ASSERT(infer_schema(directory.write_file("together.json", lines)) == infer_schema(directory.get_path("apart")));
}

}  // namespace
}  // namespace tenon::test
