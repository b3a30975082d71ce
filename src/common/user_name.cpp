#include "common/user_name.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace tenon {

std::string get_user_name() {
  constexpr std::size_t kMaxEntrySize = 16 << 10;
  if (const char* name = std::getenv("SPARK_USER")) return name;
  std::string buffer(kMaxEntrySize, '\0');
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found ? found->pw_name : std::to_string(geteuid());
}

}  // namespace tenon
