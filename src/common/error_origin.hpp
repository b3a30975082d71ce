#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tenon/error.hpp"

namespace tenon {

/// Where the user wrote an expression.
struct Origin : std::enable_shared_from_this<Origin> {
  enum class Kind : std::uint8_t { Sql, DataFrame };

  Origin(Kind origin_kind, std::string fragment_text, std::string call_site_text = "")
      : kind(origin_kind), fragment(std::move(fragment_text)), call_site(std::move(call_site_text)) {}

  Kind kind;
  /// The SQL text, or the name of the Column method.
  std::string fragment;
  /// For a Column method: the file and line of the call.
  std::string call_site;
};
using OriginPtr = std::shared_ptr<const Origin>;

/// What throw_error throws in a ScopedOrigin.
class ErrorWithOrigin : public Error {
 public:
  ErrorWithOrigin(Error error, OriginPtr origin) : Error(std::move(error)), origin_(std::move(origin)) {}

  const OriginPtr& origin() const noexcept { return origin_; }

 private:
  OriginPtr origin_;
};

/// While it lives, this thread's errors and the kernels that it binds have the origin.
class ScopedOrigin {
 public:
  /// `origin` outlives this and is owned by an OriginPtr. If it is null, the enclosing scope's origin stays.
  explicit ScopedOrigin(const Origin* origin) : previous_(current_) {
    if (origin) current_ = origin;
  }
  ~ScopedOrigin() { current_ = previous_; }
  ScopedOrigin(const ScopedOrigin&) = delete;
  ScopedOrigin& operator=(const ScopedOrigin&) = delete;

  /// Null outside any scope.
  static OriginPtr get_current() { return current_ ? current_->shared_from_this() : nullptr; }

 private:
  static inline thread_local const Origin* current_ = nullptr;

  const Origin* previous_;
};

}  // namespace tenon
