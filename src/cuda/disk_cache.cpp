// An entry is the checksum of the value, the whole key, and the value. Holding the key makes a
// collision of file names a miss.
#include "cuda/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "core/atomic_file.h"
#include "core/check.h"

namespace tenon::cuda {
namespace {

constexpr size_t kDigestLength = 16;

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

}  // namespace

std::filesystem::path DiskCache::default_folder() {
  if (const char* chosen = std::getenv("TENON_KERNEL_CACHE")) return chosen;
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches != 0) return std::filesystem::path(caches) / "tenon/kernels";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home != 0) return std::filesystem::path(home) / ".cache/tenon/kernels";
  return {};
}

DiskCache::DiskCache(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::error_code ignored;
  std::filesystem::create_directories(folder_.parent_path(), ignored);
  mkdir(folder_.c_str(), 0700);
  struct stat status {};
  const bool ours = stat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                    status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!ours) folder_.clear();
}

std::filesystem::path DiskCache::entry_for(const std::string& key) const {
  return folder_ / (digest(key) + ".kernel");
}

std::optional<std::string> DiskCache::load(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(entry_for(key), std::ios::binary).rdbuf();
  const std::string entry = std::move(contents).str();
  const size_t start = kDigestLength + key.size();
  if (entry.size() <= start || entry.compare(kDigestLength, key.size(), key) != 0)
    return std::nullopt;
  std::string value = entry.substr(start);
  if (!entry.starts_with(digest(value))) return std::nullopt;
  return value;
}

void DiskCache::store(const std::string& key, const std::string& value) const {
  if (folder_.empty()) return;
  try {
    AtomicFile file(entry_for(key));
    file.write(digest(value) + key + value);
    file.commit(/*durable=*/false);
  } catch (const Error&) {
    // A full or read-only disk: the next run compiles again.
  }
}

}  // namespace tenon::cuda
