#pragma once

#include <functional>
#include <mutex>

#include "filesystem/file_system.hpp"

namespace tenon::test {

enum class Fault : std::uint8_t {
  None,
  /// One call fails without an effect.
  FailBefore,
  /// One call takes effect and then reports a failure, as when a response is lost.
  FailAfter,
  /// The call and all later ones fail, and lock files remain: the state after kill -9.
  Crash,
};

/// What the file system under test can do. All are backed by a local directory.
enum class Capability : std::uint8_t { Full, NoExchange, MountPoint, ObjectStore };

/// Injects a fault at one call to the local file system, and records every call.
class FaultyFileSystem : public FileSystem {
 public:
  struct Call {
    std::string operation;
    /// For a rename, its source.
    Path path;
  };

  explicit FaultyFileSystem(Capability capability, Fault fault = Fault::None, std::size_t fault_index = 0)
      : capability_(capability), fault_(fault), fault_index_(fault_index) {}

  const std::vector<Call>& get_calls() const { return calls_; }
  bool has_injected_fault() const { return fault_ != Fault::None && calls_.size() > fault_index_; }

  bool is_object_store() const override { return capability_ == Capability::ObjectStore; }
  std::optional<Status> get_status(const Path& path) override;
  std::vector<Entry> list_directory(const Path& directory, std::string_view name_prefix) override;
  std::optional<std::string> read_file(const Path& path) override;
  std::unique_ptr<WritableFile> create_file(const Path& path, Access access) override;
  bool put_if_absent(const Path& path, std::string_view content) override;
  void create_directories(const Path& path, Access access) override;
  bool copy_access(const Path& source, const Path& target) override;
  bool is_replaceable(const Path& path) override;
  bool rename_if_absent(const Path& source, const Path& target) override;
  void rename(const Path& source, const Path& target) override;
  bool exchange(const Path& first, const Path& second) override;
  void copy_content(const Path& source, const Path& target) override;
  void remove_file(const Path& path) override;
  void remove_directory_if_empty(const Path& path) override;
  void remove_recursively(const Path& path) override;
  void sync(const Path& path) override;
  std::unique_ptr<FileLock> try_lock(const Path& path, Access access) override;
  bool is_locked(const Path& path) override;

  /// Runs before each call takes effect.
  std::function<void(const Call&)> observer;

 private:
  class Lock;

  template <class Action>
  auto intercept(std::string operation, const Path& path, Action action);

  std::shared_ptr<FileSystem> local_ = get_local_file_system();
  Capability capability_;
  Fault fault_;
  std::size_t fault_index_;
  std::mutex mutex_;
  std::vector<Call> calls_;
};

}  // namespace tenon::test
