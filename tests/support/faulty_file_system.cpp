#include "support/faulty_file_system.hpp"

#include <fstream>

namespace tenon::test {

/// After a crash the lock is released, and its file remains.
class FaultyFileSystem::Lock : public FileLock {
 public:
  Lock(const FaultyFileSystem& owner, Path path, std::unique_ptr<FileLock> lock)
      : owner_(owner), path_(std::move(path)), lock_(std::move(lock)) {}

  ~Lock() override {
    lock_.reset();
    if (owner_.fault_ == Fault::Crash && owner_.has_injected_fault()) std::ofstream(path_).close();
  }

 private:
  const FaultyFileSystem& owner_;
  Path path_;
  std::unique_ptr<FileLock> lock_;
};

template <class Action>
auto FaultyFileSystem::intercept(std::string operation, const Path& path, Action action) {
  const std::scoped_lock lock(mutex_);
  const std::size_t index = calls_.size();
  calls_.push_back({.operation = std::move(operation), .path = path});
  if (observer) observer(calls_.back());
  const bool fails = fault_ == Fault::Crash ? index >= fault_index_ : fault_ != Fault::None && index == fault_index_;
  if (!fails) return action();
  if (fault_ == Fault::FailAfter) static_cast<void>(action());
  throw std::system_error(std::make_error_code(std::errc::io_error));
}

std::optional<FileSystem::Status> FaultyFileSystem::get_status(const Path& path) {
  return intercept("get_status", path, [&] { return local_->get_status(path); });
}

std::vector<FileSystem::Entry> FaultyFileSystem::list_directory(const Path& directory, std::string_view name_prefix) {
  return intercept("list_directory", directory, [&] { return local_->list_directory(directory, name_prefix); });
}

std::optional<std::string> FaultyFileSystem::read_file(const Path& path) {
  return intercept("read_file", path, [&] { return local_->read_file(path); });
}

std::unique_ptr<WritableFile> FaultyFileSystem::create_file(const Path& path, Access access) {
  return intercept("create_file", path, [&] { return local_->create_file(path, access); });
}

bool FaultyFileSystem::put_if_absent(const Path& path, std::string_view content) {
  if (is_object_store()) return intercept("create_file", path, [&] { return local_->put_if_absent(path, content); });
  // A local put is a creation and then a write.
  if (!intercept("create_file", path, [&] { return local_->put_if_absent(path, ""); })) return false;
  intercept("write", path, [&] { std::ofstream(path) << content; });
  return true;
}

void FaultyFileSystem::create_directories(const Path& path, Access access) {
  intercept("create_directories", path, [&] { local_->create_directories(path, access); });
}

bool FaultyFileSystem::copy_access(const Path& source, const Path& target) {
  return intercept("copy_access", target, [&] { return local_->copy_access(source, target); });
}

bool FaultyFileSystem::is_replaceable(const Path& path) {
  return intercept("is_replaceable", path,
                   [&] { return capability_ == Capability::Full || capability_ == Capability::NoExchange; });
}

bool FaultyFileSystem::rename_if_absent(const Path& source, const Path& target) {
  return intercept("rename_if_absent", source, [&] { return local_->rename_if_absent(source, target); });
}

void FaultyFileSystem::rename(const Path& source, const Path& target) {
  intercept("rename", source, [&] { local_->rename(source, target); });
}

bool FaultyFileSystem::exchange(const Path& first, const Path& second) {
  return intercept("exchange", first,
                   [&] { return capability_ == Capability::Full && local_->exchange(first, second); });
}

void FaultyFileSystem::copy_content(const Path& source, const Path& target) {
  intercept("copy_content", source, [&] { local_->copy_content(source, target); });
}

void FaultyFileSystem::remove_file(const Path& path) {
  intercept("remove_file", path, [&] { local_->remove_file(path); });
}

void FaultyFileSystem::remove_directory_if_empty(const Path& path) {
  intercept("remove_directory_if_empty", path, [&] { local_->remove_directory_if_empty(path); });
}

void FaultyFileSystem::remove_recursively(const Path& path) {
  intercept("remove_recursively", path, [&] { local_->remove_recursively(path); });
}

/// Only recorded, since no test can lose power.
void FaultyFileSystem::sync(const Path& path) {
  intercept("sync", path, [&] {
    if (!exists(path)) throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
  });
}

std::unique_ptr<FileLock> FaultyFileSystem::try_lock(const Path& path, Access access) {
  return intercept("try_lock", path, [&]() -> std::unique_ptr<FileLock> {
    if (is_object_store()) local_->create_directories(path.parent_path(), Access::Default);
    std::unique_ptr<FileLock> lock = local_->try_lock(path, access);
    return lock ? std::make_unique<Lock>(*this, path, std::move(lock)) : nullptr;
  });
}

bool FaultyFileSystem::is_locked(const Path& path) {
  return intercept("is_locked", path, [&] { return local_->is_locked(path); });
}

}  // namespace tenon::test
