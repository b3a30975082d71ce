#include "catalog/collations_table.hpp"

#include <unicode/locid.h>
#include <unicode/uversion.h>

#include <fmt/format.h>

#include "types/collation.hpp"
#include "vector/builder.hpp"

namespace tenon {
namespace {

/// An empty value stands for NULL.
std::vector<std::string> describe_collation(const Collation& collation) {
  const icu::Locale locale(collation.locale.c_str());
  icu::UnicodeString text;
  std::string language;
  std::string country;
  if (!collation.locale.empty()) {
    locale.getDisplayLanguage(icu::Locale::getEnglish(), text).toUTF8String(language);
    locale.getDisplayCountry(icu::Locale::getEnglish(), text).toUTF8String(country);
  }
  UVersionInfo version;
  u_getVersion(version);
  return {std::string(kCollationCatalog),
          std::string(kCollationSchema),
          collation.get_name(),
          language,
          country,
          collation.ignores_accents ? "ACCENT_INSENSITIVE" : "ACCENT_SENSITIVE",
          collation.ignores_case ? "CASE_INSENSITIVE" : "CASE_SENSITIVE",
          collation.ignores_trailing_spaces ? "RTRIM" : "NO_PAD",
          collation.kind == Collation::Kind::Icu
              ? fmt::format("{}.{}.{}.{}", version[0], version[1], version[2], version[3])
              : ""};
}

}  // namespace

TableProviderPtr make_collations_table() {
  StructType schema;
  schema.add("CATALOG", StringType, false).add("SCHEMA", StringType, false).add("NAME", StringType, false);
  schema.add("LANGUAGE", StringType).add("COUNTRY", StringType);
  schema.add("ACCENT_SENSITIVITY", StringType, false).add("CASE_SENSITIVITY", StringType, false);
  schema.add("PAD_ATTRIBUTE", StringType, false).add("ICU_VERSION", StringType);
  VectorBuilder rows(DataType::structOf(schema.fields));
  for (const Collation& collation : list_collations()) {
    const std::vector<std::string> values = describe_collation(collation);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i].empty() ? rows.child(i).append_null() : rows.child(i).append_string(values[i]);
    rows.finish_nested_value();
  }
  const Vector structs = rows.finish();
  return make_memory_table(std::move(schema), {{structs.size, *structs.children}});
}

}  // namespace tenon
