#include "connectors/delta/log/commit_times.hpp"

#include <algorithm>
#include <limits>

#include "common/errors.hpp"
#include "common/number_parsing.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/log_storage.hpp"
#include "connectors/delta/log/paths.hpp"
#include "runtime/parallel.hpp"
#include "vector/text/format.hpp"

namespace tenon::delta {
namespace {

constexpr std::int64_t kMicrosPerMilli = 1000;

/// Returns the first version that has an in-commit timestamp.
std::int64_t find_first_stamped_version(const Snapshot& latest) {
  const Metadata& metadata = latest.get_metadata();
  if (!metadata.is_enabled("delta.enableInCommitTimestamps")) return std::numeric_limits<std::int64_t>::max();
  return metadata.find_property("delta.inCommitTimestampEnablementVersion").and_then(parse_integer).value_or(0);
}

/// The times of a range of a table's commits. An in-commit timestamp is read when it is asked for.
class CommitClock {
 public:
  /// `versions` are ascending.
  CommitClock(const Snapshot& latest, std::vector<std::int64_t> versions, const Settings& settings)
      : table_path_(latest.get_table_path()), storage_(table_path_, settings), versions_(std::move(versions)) {
    const auto first_stamped = std::ranges::lower_bound(versions_, find_first_stamped_version(latest));
    file_times_.resize(static_cast<std::size_t>(first_stamped - versions_.begin()));
    storage_.run_concurrently(file_times_.size(), [&](std::size_t i) {
      const std::optional<FileVersion> file = storage_.find_version(get_commit_path(table_path_, versions_[i]));
      file_times_[i] = get_modification_micros(file.value_or(FileVersion{})) / kMicrosPerMilli;
    });
    for (std::size_t i = 1; i < file_times_.size(); ++i)
      file_times_[i] = std::max(file_times_[i], file_times_[i - 1] + 1);
  }

  std::size_t size() const { return versions_.size(); }

  CommitTime get_time(std::size_t index) const {
    return {versions_[index], index < file_times_.size() ? file_times_[index] : read_stamp(versions_[index])};
  }

  std::vector<CommitTime> get_all_times() const {
    std::vector<CommitTime> times(size());
    storage_.run_concurrently(size(), [&](std::size_t i) { times[i] = get_time(i); });
    return times;
  }

  /// Returns the index after the last commit at or before `millis`. Copying a table changes its files' times, which may
  /// then be later than the in-commit timestamps after them.
  std::size_t find_end_index(std::int64_t millis) const {
    const auto is_committed = [&](std::size_t index) { return get_time(index).millis <= millis; };
    const std::size_t end = find_partition_point(file_times_.size(), size(), is_committed);
    return end > file_times_.size() ? end : find_partition_point(0, end, is_committed);
  }

 private:
  std::int64_t read_stamp(std::int64_t version) const {
    const std::filesystem::path path = get_commit_path(table_path_, version);
    const std::string content = storage_.read_log_file(path);
    const auto info = parse_actions(std::string_view(content).substr(0, content.find('\n')), path.native()).commit_info;
    if (info && info->in_commit_timestamp) return *info->in_commit_timestamp;
    throw_error("DELTA_MISSING_COMMIT_TIMESTAMP",
                "The table has in-commit timestamps, but the first action of {} has no `inCommitTimestamp`.",
                path.string());
  }

  const std::filesystem::path& table_path_;
  LogStorage storage_;
  std::vector<std::int64_t> versions_;
  /// For the commits before the first in-commit timestamp.
  std::vector<std::int64_t> file_times_;
};

CommitClock open_clock(const Snapshot& latest, LogListing listing, std::int64_t first_version,
                       std::int64_t last_version, const Settings& settings) {
  std::erase_if(listing.commit_versions,
                [&](std::int64_t version) { return version < first_version || version > last_version; });
  return {latest, std::move(listing.commit_versions), settings};
}

std::string format_time(std::int64_t micros, const Settings& settings) {
  return format_value(Vector::make_scalar(TimestampType, micros), 0, settings.time_zone);
}

std::string format_commit_time(const CommitTime& time, const Settings& settings) {
  return format_time(static_cast<std::int64_t>(static_cast<std::uint64_t>(time.millis) * kMicrosPerMilli), settings);
}

}  // namespace

std::vector<CommitTime> get_commit_times(const Snapshot& latest, std::int64_t first_version, std::int64_t last_version,
                                         const Settings& settings) {
  // An adjusted time depends on the times before it. Spark considers this many.
  constexpr std::int64_t kEarlierCommitCount = 100;
  const bool is_stamped = first_version >= find_first_stamped_version(latest);
  std::vector<CommitTime> times =
      open_clock(latest, list_log(latest.get_table_path(), settings),
                 is_stamped ? first_version : first_version - kEarlierCommitCount, last_version, settings)
          .get_all_times();
  std::erase_if(times, [&](const CommitTime& time) { return time.version < first_version; });
  return times;
}

std::int64_t find_version_at(const Snapshot& latest, std::int64_t micros, bool allows_future,
                             const Settings& settings) {
  const std::int64_t millis = floor_div(micros, kMicrosPerMilli);
  const LogListing listing = list_log(latest.get_table_path(), settings);
  const CommitClock clock =
      open_clock(latest, listing, listing.find_earliest_version().value_or(0), latest.get_version(), settings);
  if (clock.size() == 0)
    throw_error("DELTA_NO_COMMITS_FOUND", "{} has no commit.", get_log_directory(latest.get_table_path()).string());
  const std::size_t end = clock.find_end_index(millis);
  if (end == 0) {
    throw_error("DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
                "The timestamp {} is before the earliest version available of the Delta table {}, which is from {}.",
                format_time(micros, settings), latest.get_table_path().string(),
                format_commit_time(clock.get_time(0), settings));
  }
  const CommitTime commit = clock.get_time(end - 1);
  if (end == clock.size() && commit.millis < millis && !allows_future) throw_future_time(latest, micros, settings);
  return commit.version;
}

std::int64_t find_version_from(const Snapshot& latest, std::int64_t micros, const Settings& settings) {
  const CommitClock clock =
      open_clock(latest, list_log(latest.get_table_path(), settings), 0, latest.get_version(), settings);
  const std::size_t index = clock.find_end_index(floor_div(micros, kMicrosPerMilli) - 1);
  return index == clock.size() ? latest.get_version() + 1 : clock.get_time(index).version;
}

void throw_future_time(const Snapshot& latest, std::int64_t micros, const Settings& settings) {
  const std::vector<CommitTime> times = get_commit_times(latest, latest.get_version(), latest.get_version(), settings);
  throw_error("DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
              "The timestamp {} is after the latest version available of the Delta table {}, which is from {}.",
              format_time(micros, settings), latest.get_table_path().string(),
              times.empty() ? "an unknown time" : format_commit_time(times.back(), settings));
}

}  // namespace tenon::delta
