#include "connectors/delta/maintenance/checkpoint_writer.hpp"

#include <fmt/format.h>

#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/maintenance/checkpoint_rows.hpp"
#include "filesystem/output.hpp"
#include "filesystem/staging_area.hpp"
#include "formats/file_format.hpp"
#include "runtime/parallel.hpp"

namespace tenon::delta {
namespace {

/// Each row group is encoded by one thread, and can be read by one.
constexpr std::size_t kCheckpointRowGroupSize = 16'384;

/// Settings that the session has for its own Parquet files must not change the format of a checkpoint.
Settings make_checkpoint_settings(Settings settings) {
  settings.set("spark.sql.parquet.writeLegacyFormat", "false");
  settings.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS");
  settings.set("spark.sql.parquet.compression.codec", "snappy");
  return settings;
}

void encode_checkpoint(const CheckpointRows& rows, const ByteSink& sink, const Settings& settings) {
  const Options options;
  const std::unique_ptr<OrderedWriter> writer =
      kParquetFormat.create_writer(rows.get_schema(), options, settings, sink);
  const std::size_t row_count = rows.get_row_count();
  for (std::size_t first_row = 0; first_row < row_count; first_row += kCheckpointRowGroupSize * settings.thread_count) {
    std::vector<OrderedWriter::Commit> commits(
        std::min(settings.thread_count, ceil_div(row_count - first_row, kCheckpointRowGroupSize)));
    parallel_for(settings.thread_count, commits.size(), [&](std::size_t i) {
      const std::size_t begin = first_row + i * kCheckpointRowGroupSize;
      commits[i] = writer->encode({rows.make_batch(begin, std::min(begin + kCheckpointRowGroupSize, row_count))});
    });
    for (const OrderedWriter::Commit& commit : commits) commit();
  }
  writer->finish();
}

/// Returns the file's size. It appears only once it is durable, since a truncated one would make the table unreadable.
std::size_t write_checkpoint_file(const CheckpointRows& rows, const std::filesystem::path& path,
                                  const Settings& settings) {
  const std::shared_ptr<FileSystem> file_system = get_file_system(path, settings);
  std::optional<StagingArea> staging;
  if (!file_system->is_object_store()) staging.emplace(*file_system, path.parent_path());
  OutputFile file(*file_system, staging ? staging->get_path() : path, path);
  encode_checkpoint(rows, [&](std::span<const std::string_view> blocks) { file.write(blocks); }, settings);
  file.finish();
  if (staging) {
    file_system->sync(staging->get_path());
    file_system->rename(staging->get_path(), path);
  }
  return file.get_size();
}

}  // namespace

void write_checkpoint(const Snapshot& snapshot, const Settings& session_settings) {
  const Settings settings = make_checkpoint_settings(session_settings);
  const CheckpointRows rows(snapshot, settings);
  const std::size_t size =
      write_checkpoint_file(rows, get_checkpoint_path(snapshot.get_table_path(), snapshot.get_version()), settings);
  AtomicFileWriter pointer(get_log_directory(snapshot.get_table_path()) / "_last_checkpoint", settings);
  pointer.write(fmt::format("{{\"version\":{},\"size\":{},\"sizeInBytes\":{},\"numOfAddFiles\":{}}}\n",
                            snapshot.get_version(), rows.get_row_count(), size, snapshot.get_files(settings).size()));
  pointer.commit();
}

}  // namespace tenon::delta
