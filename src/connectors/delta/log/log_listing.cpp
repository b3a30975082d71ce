#include "connectors/delta/log/log_listing.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "common/number_parsing.hpp"
#include "connectors/delta/log/log_storage.hpp"
#include "connectors/delta/log/paths.hpp"

namespace tenon::delta {
namespace {

constexpr std::size_t kVersionDigitCount = 20;
constexpr std::size_t kPartDigitCount = 10;
/// So that adding to a version cannot overflow.
constexpr std::int64_t kMaxVersion = std::int64_t{1} << 62;

std::optional<std::int64_t> parse_padded_number(std::string_view text, std::size_t digit_count) {
  if (text.size() != digit_count || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  const std::optional<std::int64_t> number =
      parse_integer(text.substr(std::min(text.find_first_not_of('0'), digit_count - 1)));
  return number <= kMaxVersion ? number : std::nullopt;
}

/// `parts` follow "checkpoint" in a file name. Returns nullopt unless they are those of a checkpoint.
std::optional<std::int64_t> parse_part_count(std::span<const std::string_view> parts) {
  const bool is_parquet = parts.back() == "parquet";
  if (parts.size() == 1 && is_parquet) return 1;
  if (parts.size() == 2 && (is_parquet || parts.back() == "json")) return 1;
  if (parts.size() != 3 || !is_parquet) return std::nullopt;
  const std::optional<std::int64_t> part = parse_padded_number(parts[0], kPartDigitCount);
  const std::optional<std::int64_t> part_count = parse_padded_number(parts[1], kPartDigitCount);
  return part >= 1 && part <= part_count ? part_count : std::nullopt;
}

LogListing make_listing(std::span<const FileSystem::Entry> entries) {
  LogListing listing;
  // By version and part count.
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<std::string>> checkpoint_files;
  for (const FileSystem::Entry& entry : entries) {
    const std::optional<LogFileName> file = parse_log_file_name(entry.name);
    if (!file) continue;
    if (file->kind == LogFileName::Kind::Commit) listing.commit_versions.push_back(file->version);
    if (file->kind == LogFileName::Kind::Compaction) listing.compactions.emplace_back(file->version, file->end_version);
    if (file->kind == LogFileName::Kind::Checkpoint)
      checkpoint_files[{file->version, file->part_count}].push_back(entry.name);
  }
  for (auto& [key, names] : checkpoint_files) {
    const auto [version, part_count] = key;
    if (std::ssize(names) < part_count) continue;
    std::ranges::sort(names);
    names.resize(static_cast<std::size_t>(part_count));
    listing.checkpoints.emplace(version, std::move(names));
  }
  std::ranges::sort(listing.commit_versions);
  std::ranges::sort(listing.compactions);
  return listing;
}

/// Returns 0 if `_last_checkpoint` is missing or invalid.
std::int64_t read_checkpoint_hint(const LogStorage& storage, const std::filesystem::path& log_directory) {
  const std::string content = storage.read_file(log_directory / "_last_checkpoint").value_or("");
  simdjson::dom::parser parser;
  std::int64_t version = 0;
  return parser.parse(content)["version"].get(version) == simdjson::SUCCESS ? version : 0;
}

}  // namespace

std::optional<LogFileName> parse_log_file_name(std::string_view name) {
  using Kind = LogFileName::Kind;
  const std::optional<std::int64_t> version =
      parse_padded_number(name.substr(0, kVersionDigitCount), kVersionDigitCount);
  if (!version) return std::nullopt;
  const std::string_view suffix = name.substr(kVersionDigitCount);
  if (suffix == ".json") return LogFileName{Kind::Commit, *version, *version};
  if (suffix == ".crc") return LogFileName{Kind::Checksum, *version, *version};
  const std::vector<std::string_view> parts = absl::StrSplit(suffix, '.');
  if (parts.size() < 3 || !parts[0].empty()) return std::nullopt;
  if (parts[1] == "checkpoint") {
    const std::optional<std::int64_t> part_count = parse_part_count(std::span(parts).subspan(2));
    return part_count ? std::optional(LogFileName{Kind::Checkpoint, *version, *version, *part_count}) : std::nullopt;
  }
  const std::optional<std::int64_t> end_version = parse_padded_number(parts[1], kVersionDigitCount);
  if (end_version < version || parts.size() != 4 || !suffix.ends_with(".compacted.json")) return std::nullopt;
  return LogFileName{Kind::Compaction, *version, *end_version};
}

std::optional<std::int64_t> LogListing::find_latest_version() const {
  std::optional<std::int64_t> version;
  if (!commit_versions.empty()) version = commit_versions.back();
  if (!checkpoints.empty()) version = std::max(version.value_or(0), checkpoints.rbegin()->first);
  return version;
}

std::optional<std::int64_t> LogListing::find_earliest_version() const {
  if (!commit_versions.empty() && commit_versions.front() == 0) return 0;
  // The commits after an older checkpoint may have been deleted.
  const auto found = checkpoints.lower_bound(commit_versions.empty() ? 0 : commit_versions.front() - 1);
  return found == checkpoints.end() ? std::nullopt : std::optional(found->first);
}

LogListing list_log(const std::filesystem::path& table_path, const Settings& settings) {
  return make_listing(LogStorage(table_path, settings).list_directory(get_log_directory(table_path), "0"));
}

LogListing list_log_tail(const std::filesystem::path& table_path, const Settings& settings) {
  // The versions in a block share a name prefix, and one request lists their files.
  constexpr std::int64_t kBlockSize = 100;
  constexpr std::size_t kBlockDigitCount = kVersionDigitCount - 2;
  constexpr std::int64_t kMinSkippedVersionCount = 1000;
  const LogStorage storage(table_path, settings);
  const std::filesystem::path log_directory = get_log_directory(table_path);
  const std::int64_t hint = storage.is_object_store() ? read_checkpoint_hint(storage, log_directory) : 0;
  if (hint < kMinSkippedVersionCount) return list_log(table_path, settings);
  std::vector<FileSystem::Entry> entries;
  for (std::int64_t block = hint / kBlockSize;; ++block) {
    const auto block_entries = storage.list_directory(log_directory, fmt::format("{:0{}}", block, kBlockDigitCount));
    if (block_entries.empty()) break;
    entries.append_range(block_entries);
  }
  LogListing listing = make_listing(entries);
  return listing.checkpoints.contains(hint) ? std::move(listing) : list_log(table_path, settings);
}

bool is_delta_table(const std::filesystem::path& table_path, const Settings& settings) {
  return list_log_tail(table_path, settings).find_latest_version().has_value();
}

std::optional<Actions> read_commit(const std::filesystem::path& table_path, std::int64_t version,
                                   const Settings& settings) {
  const std::filesystem::path path = get_commit_path(table_path, version);
  const std::optional<std::string> content = LogStorage(table_path, settings).read_file(path);
  return content ? std::optional(parse_actions(*content, path.native())) : std::nullopt;
}

std::vector<Actions> read_commits(const std::filesystem::path& table_path, std::int64_t first_version,
                                  std::int64_t last_version, const Settings& settings) {
  const LogStorage storage(table_path, settings);
  std::vector<Actions> commits(static_cast<std::size_t>(std::max<std::int64_t>(last_version - first_version + 1, 0)));
  storage.run_concurrently(commits.size(), [&](std::size_t i) {
    const std::filesystem::path path = get_commit_path(table_path, first_version + static_cast<std::int64_t>(i));
    commits[i] = parse_actions(storage.read_log_file(path), path.native());
  });
  return commits;
}

}  // namespace tenon::delta
