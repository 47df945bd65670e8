// The source of random numbers.
#pragma once

#include <tenon/export.h>

#include <cstdint>

namespace tenon {

namespace detail {
struct GeneratorImpl;
}

/// A Generator is a Philox-4x32-10 stream, whose state is a seed and an offset. It serves every
/// device and every thread, and copies share their state. A seed gives the same numbers on the CPU
/// and on a GPU, up to the rounding of logarithms and cosines. They are not PyTorch's numbers.
class TENON_API Generator {
 public:
  explicit Generator(uint64_t seed);
  Generator(const Generator& other);
  Generator& operator=(Generator other) noexcept;
  ~Generator();

  /// Sets the seed, and resets the offset to 0.
  void set_current_seed(uint64_t seed);
  uint64_t current_seed() const;
  /// The offset is the position in the stream. Each random operator advances it.
  void set_offset(uint64_t offset);
  uint64_t get_offset() const;

 private:
  friend struct detail::GeneratorImpl;
  detail::GeneratorImpl* impl_;
};

/// Returns the generator that an operator uses when it is given none.
TENON_API Generator& default_generator();

/// Seeds the default generator.
TENON_API void manual_seed(uint64_t seed);

}  // namespace tenon
