#include "core/os/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "core/check.h"

namespace tenon {

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat old {};
  const bool replacing = stat(path_.c_str(), &old) == 0;
  if (replacing) {
    TENON_CHECK(S_ISREG(old.st_mode), "cannot write {}: it is not a regular file", path_);
    // A symbolic link must keep pointing to the new file. Another process may have removed the old
    // one by now.
    std::error_code gone;
    if (const auto target = std::filesystem::canonical(path_, gone); !gone) path_ = target;
  }
  const std::string name = fmt::format(".tenon-{}-{:x}.part", getpid(), std::random_device()());
  temporary_ = std::filesystem::path(path_).replace_filename(name);
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno();
  if (replacing) fchmod(descriptor_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit(bool durable) {
  if (durable && fsync(descriptor_) != 0) fail_with_errno();
  if (rename(temporary_.c_str(), path_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
}

void AtomicFile::fail_with_errno() const {
  fail("cannot write {}: {}", path_, std::generic_category().message(errno));
}

}  // namespace tenon
