// A mutex that a forked child never finds locked.
#pragma once

#include <tenon/export.h>

#include <mutex>

namespace tenon::detail {

/// A fork waits until no other thread holds one of these, so the data that it guards is whole in
/// the child.
class TENON_API ForkSafeMutex {
 public:
  enum Level {
    kOuter,  ///< Its holder may lock, create and destroy inner mutexes, but no other outer one.
    kInner,  ///< Its holder neither locks, creates nor destroys any other ForkSafeMutex.
  };

  ForkSafeMutex() : ForkSafeMutex(kInner) {}
  explicit ForkSafeMutex(Level level);
  ~ForkSafeMutex();

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  const Level level_;
  std::mutex mutex_;
};

}  // namespace tenon::detail

namespace tenon {
using detail::ForkSafeMutex;
}
