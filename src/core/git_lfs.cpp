#include "core/git_lfs.h"

#include <fstream>

#include "core/check.h"

namespace tenon {

void detail::check_not_lfs_pointer(const std::string& path) {
  constexpr std::string_view kFirstLine = "version https://git-lfs.github.com/spec/";
  std::string start(kFirstLine.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  TENON_CHECK(start != kFirstLine,
              "it is a Git LFS pointer, not the file that it points to; run `git lfs pull` in its "
              "repository");
}

}  // namespace tenon
