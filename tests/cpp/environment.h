// Facts about the emulator or the sanitizer that the tests may run under.
#pragma once

#include <fstream>
#include <string>

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define TENON_SANITIZED
#endif
#endif

namespace tenon::test {

/// qemu ignores limits on memory, counts its own as the program's, and cannot start the program
/// anew.
#ifdef TENON_EMULATED
inline constexpr bool kEmulated = true;
#else
inline constexpr bool kEmulated = false;
#endif

/// A sanitizer holds on to freed memory, and maps far more than it uses.
#if defined(TENON_SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

/// Returns a figure of /proc/self/status, such as "VmSize", in bytes.
inline size_t process_bytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name + ":") {
  }
  size_t kilobytes = 0;
  status >> kilobytes;
  return kilobytes << 10;
}
inline size_t resident_bytes() { return process_bytes("VmRSS"); }

}  // namespace tenon::test
