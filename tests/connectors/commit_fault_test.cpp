#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>

#include "connectors/directory/output_committer.hpp"
#include "filesystem/output.hpp"
#include "support/faulty_file_system.hpp"
#include "support/support.hpp"

// Injects a fault at every file system call of a write, for every save mode and kind of file system.
namespace tenon::test {
namespace {

namespace fs = std::filesystem;
/// The relative paths of a table's data files.
using FileSet = std::set<std::string>;

struct Scenario {
  std::string name;
  SaveMode mode;
  bool is_dynamic;
  FileSet old_files;
  FileSet written_files;
  FileSet new_files;
};

std::vector<Scenario> get_scenarios() {
  const FileSet old_files{"k=1/old1", "k=1/old2", "k=2/old"};
  const FileSet written_files{"k=1/new", "k=3/new1", "k=3/new2"};
  FileSet appended = old_files;
  appended.insert_range(written_files);
  return {
      {"error", SaveMode::ErrorIfExists, false, {}, written_files, written_files},
      {"ignore", SaveMode::Ignore, false, {}, written_files, written_files},
      {"ignore existing", SaveMode::Ignore, false, old_files, written_files, old_files},
      {"append to nothing", SaveMode::Append, false, {}, written_files, written_files},
      {"append", SaveMode::Append, false, old_files, written_files, appended},
      {"overwrite nothing", SaveMode::Overwrite, false, {}, written_files, written_files},
      {"overwrite", SaveMode::Overwrite, false, old_files, written_files, written_files},
      {"overwrite flat", SaveMode::Overwrite, false, {"old1", "old2"}, {"new1", "new2"}, {"new1", "new2"}},
      {"overwrite with no rows", SaveMode::Overwrite, false, old_files, {}, {}},
      {"dynamic", SaveMode::Overwrite, true, old_files, written_files, {"k=1/new", "k=2/old", "k=3/new1", "k=3/new2"}},
  };
}

void create_files(const fs::path& directory, const FileSet& files) {
  for (const std::string& file : files) {
    create_directories((directory / file).parent_path());
    std::ofstream(directory / file) << file;
  }
}

/// Returns all files under `directory` that are hidden from readers, or all that are not.
FileSet list_files(const fs::path& directory, bool is_hidden) {
  FileSet files;
  std::error_code not_found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory, not_found)) {
    const std::string path = entry.path().lexically_relative(directory);
    if (entry.is_regular_file() && (path.contains(".tenon-") || path.contains('_')) == is_hidden) files.insert(path);
  }
  return files;
}

/// A table directory, initialized to its state before the scenario's write.
class TestTable {
 public:
  TestTable(const Scenario& scenario, Capability capability) : scenario_(scenario), capability_(capability) {
    create_files(path_, scenario.old_files);
    if (!scenario.old_files.empty()) create_files(path_, {"_SUCCESS"});
  }

  const fs::path& get_path() const { return path_; }
  FileSet list_data_files() const { return list_files(path_, false); }
  FileSet list_hidden_files() const { return list_files(root_.get_path(), true); }
  bool has_success_marker() const { return exists(path_ / kSuccessMarkerName); }
  bool is_marked_incomplete() const {
    return get_error_message([&] { list_committed_files(path_, {}, [] {}); }).contains("INCOMPLETE_COMMIT");
  }

  /// Returns whether the write succeeded.
  bool try_write(const std::shared_ptr<FileSystem>& file_system) const {
    return try_write(file_system, scenario_.mode, scenario_.is_dynamic, scenario_.written_files);
  }
  bool try_append(const std::shared_ptr<FileSystem>& file_system, const FileSet& files) const {
    return try_write(file_system, SaveMode::Append, false, files);
  }

  /// Expects the next write to find the old or the new table, and to leave nothing hidden but `_SUCCESS`.
  void expect_recovery() const {
    ASSERT_TRUE(try_append(std::make_shared<FaultyFileSystem>(capability_), {"k=9/next"}));
    FileSet files = list_data_files();
    EXPECT_EQ(files.erase("k=9/next"), 1);
    EXPECT_TRUE(files == scenario_.old_files || files == scenario_.new_files) << testing::PrintToString(files);
    EXPECT_EQ(list_hidden_files(), FileSet{"table/_SUCCESS"});
  }

 private:
  bool try_write(const std::shared_ptr<FileSystem>& file_system, SaveMode mode, bool is_dynamic,
                 const FileSet& files) const try {
    const auto committer =
        OutputCommitter::begin(file_system, {.path = path_, .mode = mode, .overwrites_dynamically = is_dynamic});
    if (!committer) return true;
    create_files(committer->get_parts_directory(), files);
    create_files(committer->get_parts_directory(), {"k=1/of-a-failed-task"});
    committer->commit({files.begin(), files.end()});
    return true;
  } catch (const Error&) {
    return false;
  }

  const Scenario& scenario_;
  Capability capability_;
  TempDirectory root_;
  fs::path path_ = root_.get_path("table");
};

class CommitFaults : public testing::TestWithParam<Capability> {};

/// Returns false once `fault_index` is past the last call.
bool check_fault(const Scenario& scenario, Capability capability, Fault fault, std::size_t fault_index) {
  const TestTable table(scenario, capability);
  const auto file_system = std::make_shared<FaultyFileSystem>(capability, fault, fault_index);
  const bool has_succeeded = table.try_write(file_system);
  const std::string operation =
      file_system->has_injected_fault() ? file_system->get_calls()[fault_index].operation : "none";
  SCOPED_TRACE(
      fmt::format("{}: fault {} at call {} ({})", scenario.name, std::to_underlying(fault), fault_index, operation));

  const FileSet files = table.list_data_files();
  const bool is_complete = files == scenario.old_files || files == scenario.new_files;
  EXPECT_TRUE(is_complete || (table.is_marked_incomplete() && !table.has_success_marker()));
  if (has_succeeded) {
    EXPECT_EQ(files, scenario.new_files);
    EXPECT_TRUE(table.has_success_marker() && !table.is_marked_incomplete());
  } else if (fault == Fault::FailBefore) {
    EXPECT_EQ(files, scenario.old_files);
    EXPECT_EQ(table.has_success_marker(), !scenario.old_files.empty());
    EXPECT_FALSE(table.is_marked_incomplete());
  }
  EXPECT_TRUE(has_succeeded || file_system->has_injected_fault());
  table.expect_recovery();
  return file_system->has_injected_fault();
}

TEST_P(CommitFaults, TableIsOldOrNewOrMarkedIncompleteAndThenRecovers) {
  std::size_t fault_count = 0;
  for (const Scenario& scenario : get_scenarios()) {
    for (const Fault fault : {Fault::FailBefore, Fault::FailAfter, Fault::Crash}) {
      for (std::size_t index = 0; !HasFailure() && check_fault(scenario, GetParam(), fault, index); ++index)
        ++fault_count;
    }
  }
  RecordProperty("fault_count", fault_count);
}

TEST_P(CommitFaults, CrashDuringRecoveryIsRecovered) {
  const Scenario scenario = get_scenarios().back();
  const auto make_crashing_file_system = [](std::size_t index) {
    return std::make_shared<FaultyFileSystem>(GetParam(), Fault::Crash, index);
  };
  // Crashes in the middle of the additions and of the removals, which are rolled back and forward.
  const auto recorder = std::make_shared<FaultyFileSystem>(GetParam());
  TestTable(scenario, GetParam()).try_write(recorder);
  for (std::size_t first_index = 0; first_index < recorder->get_calls().size(); ++first_index) {
    const FaultyFileSystem::Call& call = recorder->get_calls()[first_index];
    if (!(call.operation == "rename_if_absent" && call.path.filename() == "new2") &&
        !(call.operation == "remove_file" && call.path.filename().native().starts_with("old")))
      continue;
    for (std::size_t second_index = 0; !HasFailure(); ++second_index) {
      const TestTable table(scenario, GetParam());
      table.try_write(make_crashing_file_system(first_index));
      ASSERT_TRUE(table.is_marked_incomplete());
      const auto second_writer = make_crashing_file_system(second_index);
      table.try_append(second_writer, {});
      table.expect_recovery();
      if (!second_writer->has_injected_fault()) break;
    }
  }
}

TEST_P(CommitFaults, NewDataIsSyncedBeforeOldDataIsRemovedAndOnlyThen) {
  for (const Scenario& scenario : get_scenarios()) {
    const TestTable table(scenario, GetParam());
    const auto file_system = std::make_shared<FaultyFileSystem>(GetParam());
    ASSERT_TRUE(table.try_write(file_system));
    FileSet unsynced_files = scenario.written_files;
    std::size_t sync_count = 0;
    for (const auto& [operation, path] : file_system->get_calls()) {
      if (operation == "exchange" || (operation == "remove_file" && path.filename().native().starts_with("old"))) {
        EXPECT_EQ(unsynced_files, FileSet{}) << scenario.name;
      }
      if (operation != "sync") continue;
      ++sync_count;
      std::erase_if(unsynced_files, [&](const std::string& file) { return path.native().ends_with(file); });
    }
    EXPECT_EQ(sync_count > 0, !std::ranges::includes(scenario.new_files, scenario.old_files)) << scenario.name;
  }
}

INSTANTIATE_TEST_SUITE_P(FileSystems, CommitFaults,
                         testing::Values(Capability::Full, Capability::NoExchange, Capability::MountPoint,
                                         Capability::ObjectStore));

TEST(CommitSignals, TerminationWaitsForTheCommit) {
  const TempDirectory root;
  const fs::path table = root.get_path("table");
  create_files(table, {"old", "_SUCCESS"});
  const auto append_until_terminated = [&] {
    std::signal(SIGTERM, SIG_DFL);
    const auto file_system = std::make_shared<FaultyFileSystem>(Capability::Full);
    file_system->observer = [](const FaultyFileSystem::Call& call) {
      if (call.operation == "rename_if_absent") std::raise(SIGTERM);
    };
    const auto committer = OutputCommitter::begin(file_system, {.path = table, .mode = SaveMode::Append});
    create_files(committer->get_parts_directory(), {"new1", "new2"});
    committer->commit({"new1", "new2"});
  };
  EXPECT_EXIT(append_until_terminated(), testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(list_files(table, false), (FileSet{"new1", "new2", "old"}));
  EXPECT_EQ(list_files(root.get_path(), true), FileSet{"table/_SUCCESS"});
}

TEST(SingleFileFaults, FileIsOldOrNewAndTheNextWriteCleansUp) {
  const auto try_write = [](const std::string& path, const std::shared_ptr<FileSystem>& file_system) {
    return get_error_message([&] {
             AtomicFileWriter file(file_system, path);
             file.write("new");
             file.commit();
           }) == "no error";
  };
  for (const Fault fault : {Fault::FailBefore, Fault::FailAfter, Fault::Crash}) {
    for (std::size_t index = 0;; ++index) {
      const TempDirectory root;
      const std::string path = root.write_file("file", "old");
      const auto file_system = std::make_shared<FaultyFileSystem>(Capability::Full, fault, index);
      const bool has_succeeded = try_write(path, file_system);
      const std::string content = read_file(path);
      EXPECT_TRUE(content == (has_succeeded ? "new" : "old") || (fault == Fault::FailAfter && content == "new"));
      EXPECT_TRUE(try_write(path, get_local_file_system()));
      EXPECT_EQ(root.list_files(), Lines{"file"});
      if (!file_system->has_injected_fault()) break;
    }
  }
}

}  // namespace
}  // namespace tenon::test
