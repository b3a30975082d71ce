#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <ranges>
#include <span>
#include <stdexcept>

#include "common/errors.hpp"
#include "common/json_string.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/action_fields.hpp"

namespace tenon::delta {
namespace {

using JsonElement = simdjson::dom::element;

/// Converts JSON values to the members of actions. It throws simdjson_error for a value of another type.
class JsonActionReader {
 public:
  template <class Action>
  static Action read_action(JsonElement json) {
    Action action;
    read(json, action);
    return action;
  }

 private:
  static void read(JsonElement json, bool& value) { value = bool(json); }
  static void read(JsonElement json, std::int64_t& value) { value = std::int64_t(json); }
  static void read(JsonElement json, std::string& value) {
    value = json.is_string() ? std::string(std::string_view(json)) : simdjson::minify(json);
  }
  static void read(JsonElement json, char& value) {
    const std::string_view text = json;
    value = text.size() == 1 ? text[0] : '?';
  }
  static void read(JsonElement json, std::int32_t& value) {
    if (!std::in_range<std::int32_t>(std::int64_t(json))) throw simdjson::simdjson_error(simdjson::NUMBER_OUT_OF_RANGE);
    value = static_cast<std::int32_t>(std::int64_t(json));
  }
  static void read(JsonElement json, std::vector<std::string>& values) {
    for (const JsonElement item : simdjson::dom::array(json)) read(item, values.emplace_back());
  }
  static void read(JsonElement json, PartitionValues& values) {
    for (const auto [key, value] : simdjson::dom::object(json)) read(value, values[std::string(key)]);
  }
  static void read(JsonElement json, StringMap& values) {
    for (const auto [key, value] : simdjson::dom::object(json)) {
      if (!value.is_null()) read(value, values[std::string(key)]);
    }
  }
  template <class T>
  static void read(JsonElement json, std::optional<T>& value) {
    if (!json.is_null()) read(json, value.emplace());
  }

  template <class Action>
  static void read(JsonElement json, Action& action) {
    const simdjson::dom::object object = json;
    visit_fields(action, [&](std::string_view name, auto& member, Presence presence = Presence::Optional) {
      JsonElement value;
      if (object.at_key(name).get(value) != simdjson::SUCCESS || value.is_null()) {
        if (presence == Presence::Required) throw std::runtime_error(fmt::format("The field `{}` is missing", name));
        return;
      }
      try {
        read(value, member);
      } catch (const simdjson::simdjson_error&) {
        // A `commitInfo` may hold any JSON.
        if (!std::is_same_v<Action, CommitInfo>)
          throw std::runtime_error(fmt::format("The field `{}` has an invalid value", name));
        member = {};
      }
    });
  }
};

/// Like every reader, it ignores unknown actions.
void add_json_action(std::string_view name, JsonElement json, Actions& actions) {
  using Reader = JsonActionReader;
  if (name == "add") actions.adds.push_back(Reader::read_action<AddFile>(json));
  if (name == "remove") actions.removes.push_back(Reader::read_action<RemoveFile>(json));
  if (name == "cdc") actions.change_files.push_back(Reader::read_action<ChangeFile>(json));
  if (name == "txn") actions.transactions.push_back(Reader::read_action<SetTransaction>(json));
  if (name == "domainMetadata") actions.domains.push_back(Reader::read_action<DomainMetadata>(json));
  if (name == "sidecar") actions.sidecar_paths.push_back(Reader::read_action<Sidecar>(json).path);
  if (name == "protocol") actions.protocol = Reader::read_action<Protocol>(json);
  if (name == "metaData") actions.metadata = Reader::read_action<Metadata>(json);
  if (name == "commitInfo" && json.is_object()) actions.commit_info = Reader::read_action<CommitInfo>(json);
}

/// Erases each `add` that a later `remove` in the same file cancels, since Spark applies a file's actions in order.
/// `earlier_add_counts` has the number of `add` actions before each `remove`.
void erase_cancelled_adds(Actions& actions, std::span<const std::size_t> earlier_add_counts) {
  absl::flat_hash_map<std::pair<std::string_view, std::string>, std::size_t> cancelled_counts;
  for (const auto& [remove, add_count] : std::views::zip(actions.removes, earlier_add_counts)) {
    if (add_count > 0) cancelled_counts[{remove.path, get_unique_id(remove.deletion_vector)}] = add_count;
  }
  if (cancelled_counts.empty()) return;
  std::vector<AddFile> adds;
  for (std::size_t index = 0; index < actions.adds.size(); ++index) {
    AddFile& add = actions.adds[index];
    const auto found = cancelled_counts.find({add.path, get_unique_id(add.deletion_vector)});
    if (found == cancelled_counts.end() || index >= found->second) adds.push_back(std::move(add));
  }
  actions.adds = std::move(adds);
}

class JsonActionWriter {
 public:
  template <class Action>
  void write_line(std::string_view name, const Action& action) {
    text += '{';
    write_key(name);
    write(action);
    text += "}\n";
  }

  std::string text;

 private:
  static bool is_absent(const std::string& value) { return value.empty(); }
  static bool is_absent(const StringMap& values) { return values.empty(); }
  template <class T>
  static bool is_absent(const std::optional<T>& value) {
    return !value;
  }
  static bool is_absent(const auto& /*value*/) { return false; }

  void write_key(std::string_view name) {
    if (text.back() != '{') text += ',';
    append_json_string(text, name);
    text += ':';
  }

  void write(bool value) { text += value ? "true" : "false"; }
  void write(char value) { append_json_string(text, {&value, 1}); }
  void write(std::int32_t value) { text += std::to_string(value); }
  void write(std::int64_t value) { text += std::to_string(value); }
  void write(const std::string& value) { append_json_string(text, value); }
  void write(const std::vector<std::string>& values) {
    text += '[';
    for (const std::string& value : values) {
      if (text.back() != '[') text += ',';
      write(value);
    }
    text += ']';
  }
  template <class T>
  void write(const std::optional<T>& value) {
    if (value) return write(*value);
    text += "null";
  }
  template <class T>
  void write(const std::map<std::string, T>& values) {
    text += '{';
    for (const auto& [key, value] : values) {
      write_key(key);
      write(value);
    }
    text += '}';
  }

  template <class Action>
  void write(const Action& action) {
    text += '{';
    visit_fields(action, [&](std::string_view name, const auto& member, Presence presence = Presence::Optional) {
      if (presence == Presence::Optional && is_absent(member)) return;
      write_key(name);
      write(member);
    });
    text += '}';
  }
};

}  // namespace

Actions parse_actions(std::string_view json_lines, std::string_view file_name) {
  Actions actions;
  simdjson::dom::parser parser;
  std::vector<std::size_t> earlier_add_counts;
  std::size_t line_number = 0;
  for (const std::string_view line : absl::StrSplit(json_lines, '\n')) {
    ++line_number;
    if (trim_whitespace(line).empty()) continue;
    const auto throw_corrupt_line = [&](const std::exception& error) {
      throw_error("FAILED_READ_FILE.NO_HINT", "The Delta log file {} is corrupt at line {}: {}", file_name, line_number,
                  error.what());
    };
    try {
      for (const auto [name, json] : simdjson::dom::object(parser.parse(line.data(), line.size()))) {
        if (!json.is_null()) add_json_action(name, json, actions);
      }
    } catch (const simdjson::simdjson_error& error) {
      throw_corrupt_line(error);
    } catch (const std::runtime_error& error) {
      throw_corrupt_line(error);
    }
    earlier_add_counts.resize(actions.removes.size(), actions.adds.size());
  }
  erase_cancelled_adds(actions, earlier_add_counts);
  return actions;
}

std::string format_actions(const Actions& actions) {
  JsonActionWriter writer;
  if (actions.commit_info) writer.write_line("commitInfo", *actions.commit_info);
  if (actions.protocol) writer.write_line("protocol", *actions.protocol);
  if (actions.metadata) writer.write_line("metaData", *actions.metadata);
  for (const SetTransaction& transaction : actions.transactions) writer.write_line("txn", transaction);
  for (const DomainMetadata& domain : actions.domains) writer.write_line("domainMetadata", domain);
  for (const RemoveFile& file : actions.removes) writer.write_line("remove", file);
  for (const AddFile& file : actions.adds) writer.write_line("add", file);
  for (const ChangeFile& file : actions.change_files) writer.write_line("cdc", file);
  return std::move(writer.text);
}

}  // namespace tenon::delta
