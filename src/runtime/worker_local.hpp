#pragma once

#include <cstddef>
#include <ranges>
#include <vector>

namespace tenon {

/// One value-initialized T for each worker index. Each has its own cache lines, which avoids false sharing.
template <class T>
class WorkerLocal {
  struct alignas(128) Slot {
    T value{};
  };

 public:
  explicit WorkerLocal(std::size_t worker_count) : slots_(worker_count) {}

  T& operator[](std::size_t worker) { return slots_[worker].value; }
  const T& operator[](std::size_t worker) const { return slots_[worker].value; }
  std::size_t size() const { return slots_.size(); }
  /// Returns a random-access range of the values.
  auto get_values() { return slots_ | std::views::transform(&Slot::value); }
  auto get_values() const { return slots_ | std::views::transform(&Slot::value); }

 private:
  std::vector<Slot> slots_;
};

}  // namespace tenon
