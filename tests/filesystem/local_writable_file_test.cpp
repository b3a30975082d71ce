#include <sys/stat.h>

#include "filesystem/output.hpp"
#include "support/support.hpp"

namespace tenon::test {
namespace {

TEST(LocalWritableFile, AppendsMoreBlocksThanOneSystemCallTakes) {
  const TempDirectory directory;
  const std::string path = directory.get_path("file");
  std::vector<std::string> blocks;
  std::string expected;
  for (int i = 0; i < 3000; ++i) expected += blocks.emplace_back(i % 7 == 0 ? "" : std::to_string(i));
  OutputFile file(path, path);
  file.write(std::vector<std::string_view>(blocks.begin(), blocks.end()));
  file.finish();
  EXPECT_EQ(read_file(path), expected);
  EXPECT_EQ(file.get_size(), expected.size());
}

TEST(LocalWritableFile, FinishReleasesPreallocatedSpace) {
  constexpr std::size_t kBlockSize = 1 << 20;
  constexpr std::size_t kBlockCount = 8;
  const TempDirectory directory;
  const std::string path = directory.get_path("file");
  OutputFile file(path, path);
  for (std::size_t i = 0; i < kBlockCount; ++i) {
    file.write(std::string(kBlockSize, 'x'));
    file.release_resources();
  }
  file.finish();
  struct stat status{};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_size, kBlockCount * kBlockSize);
  EXPECT_LT(status.st_blocks * S_BLKSIZE, kBlockCount * kBlockSize + kBlockSize / 2);
}

}  // namespace
}  // namespace tenon::test
