#include "connect/artifacts.hpp"
#include <algorithm>
#include <ranges>
#include <set>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connect/protocol.hpp"

namespace tenon::connect {

namespace fs = std::filesystem;

namespace {

/// The first component of an artifact's name.
std::string get_kind(const std::string& name) { return name.substr(0, name.find('/')); }

bool is_python_artifact(const std::string& name) {
  const std::string kind = get_kind(name);
  return kind == "pyfiles" || kind == "files" || kind == "archives";
}

}  // namespace

void ArtifactStore::add(const std::string& name, std::string bytes) {
  const std::string kind = get_kind(name);
  const fs::path path = name;
  if (path != path.lexically_normal() || !path.has_parent_path() || !path.has_filename())
    throw_error("INVALID_ARTIFACT_PATH", "An artifact cannot be named {}.",
                quote_identifier(truncate_for_message(name)));
  if (kind != "cache" && kind != "classes" && kind != "jars" && !is_python_artifact(name))
    throw_unsupported("an artifact of the kind " + quote_identifier(truncate_for_message(kind)));

  const std::scoped_lock lock(mutex_);
  if (const auto found = contents_by_name_.find(name); found != contents_by_name_.end()) {
    if (*found->second == bytes) return;
    if (kind != "classes")
      throw_error("ARTIFACT_ALREADY_EXISTS", "The artifact {} already exists, with different contents.", name);
  }
  if (kind != "cache") {
    if (!directory_) directory_.emplace();
    const fs::path file = directory_->path() / path;
    fs::create_directories(file.parent_path());
    fs::remove(file);
    OutputFile(file, name).write(bytes);
  }
  contents_by_name_[name] = std::make_shared<const std::string>(std::move(bytes));
}

void ArtifactStore::copy_from(const ArtifactStore& other) {
  const std::scoped_lock lock(other.mutex_);
  for (const auto& [name, bytes] : other.contents_by_name_) add(name, *bytes);
}

bool ArtifactStore::contains(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return contents_by_name_.contains(name);
}

ArtifactStore::SharedBytes ArtifactStore::get_cached_block(const std::string& hash) const {
  const std::scoped_lock lock(mutex_);
  const auto found = contents_by_name_.find("cache/" + hash);
  if (found == contents_by_name_.end())
    throw_error("CONNECT_INVALID_PLAN", "The data of this DataFrame was uploaded to another session.");
  return found->second;
}

std::vector<std::string> ArtifactStore::get_class_path() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> paths;
  for (const std::string& name : contents_by_name_ | std::views::keys) {
    const std::string kind = get_kind(name);
    if (kind == "classes" || kind == "jars") paths.insert(directory_->path() / (kind == "classes" ? kind : name));
  }
  return {paths.begin(), paths.end()};
}

std::string ArtifactStore::get_python_directory() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(contents_by_name_ | std::views::keys, is_python_artifact) ? directory_->path().string()
                                                                                       : "";
}

}  // namespace tenon::connect
