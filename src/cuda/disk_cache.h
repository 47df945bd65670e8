// The cache that keeps compiled kernels between runs. Any failure here only costs a compilation.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tenon::cuda {

class DiskCache {
 public:
  /// Returns $TENON_KERNEL_CACHE, or else tenon/kernels in the user's cache folder. An empty path
  /// turns the cache off.
  static std::filesystem::path default_folder();

  /// Creates the folder. The cache is off if that fails, or if another user could write there.
  /// Beyond `limit` bytes, the least recently used entries are removed.
  explicit DiskCache(std::filesystem::path folder, uintmax_t limit = 256 << 20);

  std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, const std::string& value) const;

 private:
  std::filesystem::path entry_for(const std::string& key) const;
  void trim() const;

  std::filesystem::path folder_;
  uintmax_t limit_;
};

}  // namespace tenon::cuda
