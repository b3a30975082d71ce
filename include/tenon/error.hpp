#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace tenon {

/// The only exception that Tenon throws. `what()` is "[CONDITION] message SQLSTATE: 12345".
class Error : public std::runtime_error {
 public:
  /// Names and values, as in Spark's getMessageParameters().
  using Parameters = std::vector<std::pair<std::string, std::string>>;

  Error(std::string condition, std::string message, Parameters parameters = {});

  /// Spark's name for the error, such as "UNRESOLVED_COLUMN.WITH_SUGGESTION".
  const std::string& condition() const noexcept { return condition_; }
  /// The cause and a suggested fix, without the condition and SQLSTATE.
  const std::string& message() const noexcept { return message_; }
  std::string sqlState() const;
  /// Empty for many conditions.
  const Parameters& parameters() const noexcept { return parameters_; }

 private:
  std::string condition_;
  std::string message_;
  Parameters parameters_;
};

}  // namespace tenon
