#include "runtime/memory_pool.hpp"

#include <atomic>
#include <cstdlib>

#include "common/errors.hpp"
#include "runtime/allocator.hpp"
#include "runtime/cpu_shards.hpp"
#include "runtime/operator_metrics.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr std::size_t kProcessChunkBytes = 64 << 10;

void raise_to(std::atomic<std::int64_t>& maximum, std::int64_t value) {
  std::int64_t current = maximum.load(kRelaxed);
  while (value > current && !maximum.compare_exchange_weak(current, value, kRelaxed)) {
  }
}

}  // namespace

struct alignas(64) MemoryPool::Node {
  void add_bytes(std::int64_t byte_count) {
    for (Node* node = this; node; node = node->parent.get())
      raise_to(node->peak_bytes, node->allocated_bytes.fetch_add(byte_count, kRelaxed) + byte_count);
  }

  std::shared_ptr<Node> parent;
  /// Can be negative for a moment, since concurrent reports may arrive out of order.
  std::atomic<std::int64_t> allocated_bytes = 0;
  std::atomic<std::int64_t> peak_bytes = 0;
};

/// Owned by its pool and by each live allocation.
class alignas(64) MemoryPool::Account {
 public:
  Account(std::shared_ptr<Node> node, std::size_t chunk_bytes)
      : node_(std::move(node)), chunk_bytes_(static_cast<std::int64_t>(chunk_bytes)) {}
  ~Account() { report(); }
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;

  /// Returns true if it reported to the pool.
  bool add_bytes(std::int64_t byte_count) {
    const std::int64_t unreported = unreported_bytes_.fetch_add(byte_count, kRelaxed) + byte_count;
    if (std::abs(unreported) < chunk_bytes_.load(kRelaxed)) {
      raise_to(max_unreported_bytes_, unreported);
      return false;
    }
    report();
    return true;
  }

  /// Reports the balance now, and every later change at once.
  void close() {
    chunk_bytes_.store(0, kRelaxed);
    report();
  }

  std::int64_t get_max_unreported_bytes() const { return max_unreported_bytes_.load(kRelaxed); }

 private:
  void report() {
    if (const std::int64_t byte_count = unreported_bytes_.exchange(0, kRelaxed)) node_->add_bytes(byte_count);
  }

  std::shared_ptr<Node> node_;
  std::atomic<std::int64_t> chunk_bytes_;
  std::atomic<std::int64_t> unreported_bytes_ = 0;
  std::atomic<std::int64_t> max_unreported_bytes_ = 0;
};

MemoryPool::MemoryPool(const MemoryPool& parent, std::size_t chunk_bytes) : MemoryPool(parent.node_, chunk_bytes) {}

MemoryPool::MemoryPool(std::shared_ptr<Node> parent, std::size_t chunk_bytes)
    : chunk_bytes_(chunk_bytes), node_(std::make_shared<Node>(std::move(parent))), accounts_(get_cpu_shard_count()) {
  for (std::shared_ptr<Account>& account : accounts_) account = std::make_shared<Account>(node_, chunk_bytes);
}

MemoryPool::~MemoryPool() {
  for (const std::shared_ptr<Account>& account : accounts_) account->close();
}

const MemoryPool& MemoryPool::get_process_pool() {
  // Never destroyed, since worker threads outlive main.
  static const auto* const pool = [] {
    prepare_allocator(kProcessChunkBytes, kProcessChunkBytes);
    return new MemoryPool(nullptr, kProcessChunkBytes);
  }();
  return *pool;
}

const MemoryPool& MemoryPool::get_query_pool() {
  const QueryContext* query = get_task_context().query;
  return query && query->memory_pool ? *query->memory_pool : get_process_pool();
}

const MemoryPool& MemoryPool::get_current_pool() {
  const OperatorMetrics* metrics = get_task_context().metrics;
  return metrics ? metrics->get_memory_pool() : get_query_pool();
}

std::shared_ptr<std::byte> MemoryPool::allocate(std::size_t byte_count) const {
  const auto size = static_cast<std::int64_t>(byte_count);
  const std::shared_ptr<Account>& account = accounts_[get_cpu_shard()];
  if (account->add_bytes(size))
    prepare_allocator(get_process_pool().get_allocated_bytes(), std::max(byte_count, chunk_bytes_));
  auto* data = static_cast<std::byte*>(allocate_block(byte_count));
  if (!data) {
    account->add_bytes(-size);
    throw_error("UNABLE_TO_ACQUIRE_MEMORY", "Unable to acquire {} bytes of memory, with {} in use.", byte_count,
                get_process_pool().get_allocated_bytes());
  }
  return {data, [account, size](std::byte* block) {
            free_block(block);
            account->add_bytes(-size);
          }};
}

std::size_t MemoryPool::get_allocated_bytes() const {
  return static_cast<std::size_t>(std::max<std::int64_t>(node_->allocated_bytes.load(kRelaxed), 0));
}

std::size_t MemoryPool::get_peak_bytes() const {
  // An operator that allocates less than a chunk never reports.
  std::int64_t unreported_bytes = 0;
  for (const std::shared_ptr<Account>& account : accounts_) unreported_bytes += account->get_max_unreported_bytes();
  return static_cast<std::size_t>(std::max(node_->peak_bytes.load(kRelaxed), unreported_bytes));
}

}  // namespace tenon
