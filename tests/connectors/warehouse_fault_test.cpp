#include <fmt/format.h>

#include "common/errors.hpp"
#include "connectors/warehouse/warehouse.hpp"
#include "filesystem/output.hpp"
#include "support/faulty_file_system.hpp"
#include "support/support.hpp"

// Injects a fault at every file system call of each change to a managed table.
namespace tenon::test {
namespace {

/// The content of the one file of each table in the database `db`, by the table's name.
using TableContents = std::map<std::string, std::string>;
using WarehouseChange = std::function<void(Warehouse&, FileSystem&)>;

TableIdentifier make_table_name(const std::string& name) { return {.namespace_parts = {"db"}, .name = name}; }

void accept_table(const TableRecord& /*table*/) {}

void write_table(Warehouse& warehouse, FileSystem& file_system, const std::string& name, const std::string& content) {
  const auto make_table = [](const std::optional<TableRecord>&) { return std::optional(TableRecord{}); };
  warehouse.create_table(make_table_name(name), make_table, [&](TableRecord& table) {
    translate_write_errors(name, [&] {
      file_system.create_directories(table.definition.location, FileSystem::Access::Default);
      file_system.put_if_absent(table.definition.location + "/data", content);
    });
  });
}

TableContents read_table_contents(const Settings& settings) {
  Warehouse warehouse(settings);
  TableContents contents;
  for (const std::string& name : warehouse.get_catalog_file().list_table_names("db", false))
    contents[name] = read_file(warehouse.find_table(make_table_name(name))->definition.location + "/data");
  return contents;
}

/// Every name can be created again, at its usual location, and no directory is left over.
void check_recovery(const Settings& settings, const TempDirectory& directory) {
  Warehouse warehouse(settings);
  warehouse.create_database({.name = "db"});
  // After a failed rename, `u` still has the directory of `t`.
  for (const char* name : {"u", "t"}) write_table(warehouse, *get_local_file_system(), name, "again");
  EXPECT_EQ(read_table_contents(settings), (TableContents{{"t", "again"}, {"u", "again"}}));
  EXPECT_EQ(directory.list_files("db.db"), (Lines{"t", "u"}));
  EXPECT_TRUE(warehouse.get_catalog_file().list_pending_changes().empty());
}

/// Returns false if `change` makes fewer calls than `fault_index`.
bool run_with_fault(const WarehouseChange& change, const TableContents& expected, Fault fault,
                    std::size_t fault_index) {
  const TempDirectory directory;
  Settings settings;
  settings.set("spark.sql.warehouse.dir", directory.get_path());
  Warehouse setup(settings);
  setup.create_database({.name = "db"});
  write_table(setup, *get_local_file_system(), "t", "old");

  auto file_system = std::make_shared<FaultyFileSystem>(Capability::Full, fault, fault_index);
  Warehouse warehouse(settings, [&](const std::filesystem::path&) { return file_system; });
  const bool has_succeeded = get_error_message([&] { change(warehouse, *file_system); }) == "no error";
  const TableContents actual = read_table_contents(settings);
  if (has_succeeded || actual != TableContents{{"t", "old"}}) {
    EXPECT_EQ(actual, expected);
  }
  check_recovery(settings, directory);
  return file_system->has_injected_fault();
}

void check_every_fault(const WarehouseChange& change, const TableContents& expected) {
  for (const Fault fault : {Fault::FailBefore, Fault::FailAfter, Fault::Crash}) {
    for (std::size_t index = 0;; ++index) {
      SCOPED_TRACE(fmt::format("fault {} at call {}", std::to_underlying(fault), index));
      if (!run_with_fault(change, expected, fault, index)) break;
    }
  }
}

TEST(WarehouseFaultTest, Create) {
  check_every_fault([](Warehouse& warehouse, FileSystem& files) { write_table(warehouse, files, "u", "new"); },
                    {{"t", "old"}, {"u", "new"}});
}

TEST(WarehouseFaultTest, Replace) {
  check_every_fault([](Warehouse& warehouse, FileSystem& files) { write_table(warehouse, files, "t", "new"); },
                    {{"t", "new"}});
}

TEST(WarehouseFaultTest, Rename) {
  check_every_fault(
      [](Warehouse& warehouse, FileSystem&) {
        warehouse.rename_table(make_table_name("t"), make_table_name("u"), accept_table);
      },
      {{"u", "old"}});
}

TEST(WarehouseFaultTest, DropTable) {
  check_every_fault([](Warehouse& warehouse, FileSystem&) { warehouse.drop_table(make_table_name("t"), accept_table); },
                    {});
}

TEST(WarehouseFaultTest, DropDatabase) {
  check_every_fault([](Warehouse& warehouse, FileSystem&) { warehouse.drop_database("db", true); }, {});
}

}  // namespace
}  // namespace tenon::test
