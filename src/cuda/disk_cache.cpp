// An entry's file holds the checksum of the value, the whole key, and the value. Since the key is
// stored, two keys with the same file name only cause a miss.
#include "cuda/disk_cache.h"

#include <algorithm>
#include <chrono>

#include "core/check.h"
#include "core/os/atomic_file.h"
#include "core/os/private_files.h"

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

DiskCache::DiskCache(std::filesystem::path folder, uintmax_t limit)
    : folder_(std::move(folder)), limit_(limit) {
  if (!make_private_folder(folder_)) folder_.clear();
}

std::filesystem::path DiskCache::entry_for(const std::string& key) const {
  return folder_ / (digest(key) + ".kernel");
}

std::optional<std::string> DiskCache::load(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = read_and_touch_own_file(entry_for(key), limit_);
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
    // The disk is full or read-only, so the next run compiles the kernel again.
  }
  trim();
}

// Other processes add and remove entries meanwhile, so every step may fail.
void DiskCache::trim() const {
  namespace fs = std::filesystem;
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> entries;
  std::error_code failed;
  for (fs::directory_iterator at(folder_, failed); !failed && at != fs::directory_iterator();
       at.increment(failed)) {
    std::error_code gone;
    const fs::path& path = at->path();
    const fs::file_time_type used = at->last_write_time(gone);
    const uintmax_t bytes = at->file_size(gone);
    if (gone) continue;
    if (path.extension() == ".kernel" && path.stem().native().size() == kDigestLength)
      entries.emplace_back(used, bytes, path);
    // An old temporary file was left by a writer that was killed.
    const bool temporary =
        path.extension() == ".part" && path.stem().native().starts_with(".tenon-");
    if (temporary && used < fs::file_time_type::clock::now() - std::chrono::hours(1))
      fs::remove(path, gone);
  }
  std::ranges::sort(entries, std::greater());
  uintmax_t total = 0;
  for (const auto& [used, bytes, path] : entries) {
    total += bytes;
    if (total > limit_) fs::remove(path, failed);
  }
}

}  // namespace tenon::cuda
