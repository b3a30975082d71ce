#include "runtime/temporary_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "common/errors.hpp"
#include "runtime/operator_metrics.hpp"

namespace tenon {

TemporaryFile::TemporaryFile(const Settings& settings) {
  // Spark's setting is a list.
  const std::string directories = settings.get("spark.local.dir").value_or("");
  directory_ = directories.empty() ? std::filesystem::temp_directory_path().string()
                                   : directories.substr(0, directories.find(','));
  std::string path = directory_ + "/tenon-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw_io_error(errno);
  unlink(path.c_str());
}

TemporaryFile::~TemporaryFile() { close(descriptor_); }

void TemporaryFile::throw_io_error(int error_number) const {
  throw_error(
      "SPILL_FAILED",
      "Cannot use a temporary file in {}: {}. Set another directory with TMPDIR or spark.local.dir, or raise the "
      "memory limit.",
      directory_, std::generic_category().message(error_number));
}

std::size_t TemporaryFile::append(std::string_view bytes) {
  const std::size_t start = size_.fetch_add(bytes.size());
  for (std::size_t completed_bytes = 0; completed_bytes < bytes.size();) {
    const ssize_t written_bytes = pwrite(descriptor_, &bytes[completed_bytes], bytes.size() - completed_bytes,
                                         static_cast<off_t>(start + completed_bytes));
    if (written_bytes < 0) throw_io_error(errno);
    completed_bytes += static_cast<std::size_t>(written_bytes);
  }
  if (OperatorMetrics* metrics = get_task_context().metrics) metrics->add_spilled_bytes(bytes.size());
  return start;
}

std::size_t TemporaryFile::extend(std::size_t byte_count) {
  const std::size_t start = size_.fetch_add(byte_count);
  if (const int error = posix_fallocate(descriptor_, static_cast<off_t>(start), static_cast<off_t>(byte_count)))
    throw_io_error(error);
  if (OperatorMetrics* metrics = get_task_context().metrics) metrics->add_spilled_bytes(byte_count);
  return start;
}

void TemporaryFile::discard(std::size_t offset, std::size_t byte_count) const {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(byte_count));
}

void TemporaryFile::read_into(char* destination, std::size_t offset, std::size_t byte_count) const {
  for (std::size_t completed_bytes = 0; completed_bytes < byte_count;) {
    const ssize_t read_bytes = pread(descriptor_, destination + completed_bytes, byte_count - completed_bytes,
                                     static_cast<off_t>(offset + completed_bytes));
    if (read_bytes <= 0) throw_io_error(read_bytes < 0 ? errno : EIO);
    completed_bytes += static_cast<std::size_t>(read_bytes);
  }
}

}  // namespace tenon
