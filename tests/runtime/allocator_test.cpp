#include "runtime/allocator.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "runtime/resident_memory.hpp"
#include "vector/buffer.hpp"

namespace tenon::test {
namespace {

/// Returns the VmFlags of the mapping that contains `address`.
std::string read_mapping_flags(const void* address) {
  const auto target_address = reinterpret_cast<std::uintptr_t>(address);
  std::ifstream mappings("/proc/self/smaps");
  bool is_inside = false;
  for (std::string token, line_suffix; mappings >> token && std::getline(mappings, line_suffix);) {
    if (is_inside && token == "VmFlags:") return line_suffix;
    if (const std::size_t dash = token.find('-'); dash != std::string::npos)
      is_inside = std::stoul(token, nullptr, 16) <= target_address &&
                  target_address < std::stoul(token.substr(dash + 1), nullptr, 16);
  }
  return "";
}

TEST(Allocator, RequestsHugePagesOnlyWithLargeMemoryLimit) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "The sanitizers have their own allocator.";
#endif
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) GTEST_SKIP() << "This system has no huge pages.";
  // The buffers are never written, so they use address space but no memory. They span more than one arena.
  std::vector<Buffer> buffers;
  while (buffers.size() < 40) buffers.emplace_back(256 << 20);
  for (const bool uses_huge_pages : {true, false}) {
    configure_allocator(uses_huge_pages ? std::size_t{8} << 30 : 256 << 20, 2);
    for (const Buffer& buffer : {Buffer(100), Buffer(100'000), buffers.back()})
      EXPECT_NE(read_mapping_flags(buffer.as<char>()).find(uses_huge_pages ? " hg" : " nh"), std::string::npos);
  }
}

TEST(ResidentMemoryLimiter, PurgesOnlyWhenGrowthWouldPassTheLimit) {
  constexpr std::size_t kGibibyte = std::size_t{1} << 30;
  static int purge_count;
  purge_count = 0;
  ResidentMemoryLimiter limiter([] { ++purge_count; });
  limiter.set_limit(read_anonymous_resident_bytes() + 2 * kGibibyte);
  limiter.prepare_growth(kGibibyte);
  EXPECT_EQ(purge_count, 0);
  limiter.prepare_growth(3 * kGibibyte);
  EXPECT_EQ(purge_count, 1);
}

}  // namespace
}  // namespace tenon::test
