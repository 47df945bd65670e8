// Writing a file so that readers see the old one or the whole new one.
#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// Writes a temporary file beside `path`, and renames it to `path` on commit(). Without a commit,
/// nothing is left behind.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// With `durable`, it waits for the disk first, so that a power cut also leaves a whole file.
  void commit(bool durable);

 private:
  [[noreturn]] void fail_with_errno() const;

  std::string path_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace tenon
