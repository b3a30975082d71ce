#pragma once

#include <CLI/CLI.hpp>
#include <initializer_list>
#include <string>
#include <string_view>

namespace tenon::cli {

/// Ends the help of `command` with `examples`, one on each line.
inline void set_examples(CLI::App& command, std::initializer_list<std::string_view> examples) {
  std::string footer = "Examples:";
  for (const std::string_view example : examples) footer.append("\n  ").append(example);
  command.footer(footer);
  command.get_formatter()->enable_footer_formatting(false);
}

}  // namespace tenon::cli
