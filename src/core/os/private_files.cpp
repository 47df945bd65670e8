#include "core/os/private_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace tenon {

bool make_private_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), 0700);
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// The checks look at the open file, since another user may have replaced its folder meanwhile.
std::string read_and_touch_own_file(const std::filesystem::path& path, uintmax_t limit) {
  const int file = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return {};
  struct stat status {};
  std::string bytes;
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
      static_cast<uintmax_t>(status.st_size) <= limit) {
    bytes.resize(status.st_size);
    bytes.resize(std::max<ssize_t>(read(file, bytes.data(), bytes.size()), 0));
    futimens(file, nullptr);
  }
  close(file);
  return bytes;
}

}  // namespace tenon
