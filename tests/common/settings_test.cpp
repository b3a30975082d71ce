#include "common/settings.hpp"

#include "common/settings_table.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

std::string get_set_error(const std::string& key, const std::string& value) {
  return get_error_message([&] { Settings().set(key, value); });
}

TEST(SettingsTable, EveryDefaultIsValidAndSupported) {
  for (const ConfigDefinition& definition : get_setting_definitions()) {
    if (!definition.default_value) continue;
    EXPECT_TRUE(normalize_config_value(definition, *definition.default_value)) << definition.name;
    EXPECT_TRUE(is_supported_value(definition, *definition.default_value)) << definition.name;
  }
}

TEST(SettingsTable, EveryRefusedBooleanRejectsItsOtherValue) {
  for (const ConfigDefinition& definition : get_setting_definitions()) {
    if (definition.support != ConfigSupport::Refused || definition.type != ConfigType::Boolean) continue;
    const std::string error =
        get_set_error(std::string(definition.name), definition.default_value == "true" ? "FALSE" : " True");
    EXPECT_TRUE(error.contains("UNSUPPORTED_FEATURE.SETTING")) << definition.name << ": " << error;
  }
}

TEST(SettingsTable, ValuesMatchInAnyLetterCase) {
  Settings settings;
  settings.set("spark.sql.parquet.mergeSchema", "TRUE");
  settings.set("spark.sql.sources.partitionOverwriteMode", "dynamic");
  settings.set("spark.sql.files.maxPartitionBytes", "2KB");
  EXPECT_TRUE(settings.get_bool("spark.sql.parquet.mergeSchema"));
  EXPECT_EQ(settings.get_string("spark.sql.sources.partitionOverwriteMode"), "DYNAMIC");
  EXPECT_EQ(settings.get_int("spark.sql.files.maxPartitionBytes"), 2048);
  EXPECT_EQ(settings.get("spark.sql.parquet.mergeSchema"), "TRUE");
}

TEST(SettingsTable, InvalidValueErrorListsValidValues) {
  EXPECT_TRUE(get_set_error("spark.sql.sources.partitionOverwriteMode", "dynamc").contains("DYNAMIC, STATIC"));
  EXPECT_TRUE(get_set_error("spark.sql.shuffle.partitions", "0").contains("a positive integer"));
  EXPECT_TRUE(get_set_error("spark.sql.adaptive.enabled", "yes").contains("true or false"));
}

TEST(SettingsTable, RemovedAndHadoopSettingsThatChangeResultsAreRefused) {
  for (const auto& [key, value] : {std::pair{"spark.sql.parquet.int64AsTimestampMillis", "true"},
                                   {"spark.hadoop.textinputformat.record.delimiter", ";"}})
    EXPECT_TRUE(get_set_error(key, value).contains("UNSUPPORTED_FEATURE.SETTING")) << key;
}

}  // namespace
}  // namespace tenon::test
