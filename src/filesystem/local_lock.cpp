#include "filesystem/local_lock.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include "filesystem/file_descriptor.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

class LocalLock : public FileLock {
 public:
  LocalLock(FileDescriptor directory, std::string name, FileDescriptor file)
      : directory_(std::move(directory)), name_(std::move(name)), file_(std::move(file)) {}

  /// The removal is relative to `directory_`, which may have been renamed.
  ~LocalLock() override { unlinkat(directory_.get(), name_.c_str(), 0); }

 private:
  FileDescriptor directory_;
  std::string name_;
  FileDescriptor file_;
};

bool is_same_file(const FileDescriptor& file, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino &&
         opened.st_dev == named.st_dev;
}

}  // namespace

std::unique_ptr<FileLock> try_lock_local_file(const fs::path& path, FileSystem::Access access) {
  constexpr int kFlags = O_NOFOLLOW | O_NONBLOCK;
  FileDescriptor file(path, O_RDWR | O_CREAT | O_EXCL | kFlags, S_IRUSR | S_IWUSR);
  const bool is_created = file.is_open();
  if (!is_created && errno == EEXIST) {
    file = FileDescriptor(path, O_RDWR | kFlags);
    // Another user holds it.
    if (!file.is_open() && errno == EACCES) return nullptr;
  }
  if (!file.is_open()) {
    if (is_not_found_error(errno)) return nullptr;
    throw_system_error();
  }
  // The file is empty. Every user who can write to the directory must be able to lock it, whatever the umask.
  if (is_created && access == FileSystem::Access::Default) fchmod(file.get(), DEFFILEMODE);
  // On a file system without flock, the process that created the file holds the lock.
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && (errno == EWOULDBLOCK || !is_created)) return nullptr;
  // The previous holder may have removed the file, or replaced its directory, since the open.
  if (!is_same_file(file, path)) return nullptr;
  FileDescriptor directory(path.parent_path(), O_PATH | O_DIRECTORY);
  if (!directory.is_open()) throw_system_error();
  return std::make_unique<LocalLock>(std::move(directory), path.filename(), std::move(file));
}

bool is_local_file_locked(const fs::path& path) {
  const FileDescriptor file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return file.is_open() && flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace tenon
