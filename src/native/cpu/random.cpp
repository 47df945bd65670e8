// Random numbers a block at a time, with one Philox counter in each lane.
#include "native/engines/random.h"

#include "core/parallel.h"
#include "core/shape.h"
#include "native/cpu/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/random.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
constexpr int64_t kCounters = kBlock / 4;

// Holds word w of counter i at words[w][i].
struct Draws {
  Draws(uint64_t seed, uint64_t first_counter, int64_t count) : count(count) {
    for (int64_t i = 0; i < round_up(count, kMaxLanes); ++i) {
      const kernel::Pack<uint32_t, 4> drawn = kernel::philox(seed, first_counter + i);
      for (int word = 0; word < 4; ++word) words[word][i] = drawn.at[word];
    }
  }

  void write_floats(const kernel::Random& random, kernel::Distribution distribution,
                    float* out) const {
    alignas(64) float units[4][kCounters];
    for (int word = 0; word < 4; ++word) {
      for (int64_t i = 0; i < round_up(count, kMaxLanes); ++i)
        units[word][i] = static_cast<float>(static_cast<int32_t>(words[word][i] >> 8)) * 0x1p-24F;
    }
    const V low(random.low), high(random.high), range(random.high - random.low);
    for (int pair = 0; pair < 4; pair += 2) {
      for (int64_t i = 0; i < count; i += V::kLanes) {
        const V first = V::load(units[pair] + i), second = V::load(units[pair + 1] + i);
        if (distribution == kernel::kExponential) {
          (low - high * log(V(1) - first)).store(units[pair] + i);
          (low - high * log(V(1) - second)).store(units[pair + 1] + i);
        } else if (distribution == kernel::kNormal) {
          const V radius = high * sqrt(V(-2) * log(V(1) - first)),
                  angle = V(2 * kernel::kPi) * second;
          (low + radius * cos(angle)).store(units[pair] + i);
          (low + radius * sin(angle)).store(units[pair + 1] + i);
        } else {
          const V a = low + first * range, b = low + second * range;
          where(a < high, a, low).store(units[pair] + i);
          where(b < high, b, low).store(units[pair + 1] + i);
        }
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      for (int word = 0; word < 4; ++word) out[4 * i + word] = units[word][i];
    }
  }

  void write_integers(const kernel::Random& random, int64_t* out) const {
    for (int64_t i = 0; i < count; ++i) {
      for (int half = 0; half < 2; ++half)
        out[2 * i + half] =
            random.integer(uint64_t{words[2 * half][i]} << 32 | words[2 * half + 1][i]);
    }
  }

  int64_t count;
  alignas(64) uint32_t words[4][kCounters];
};

void draw_blocks(const kernel::Random& random, kernel::Distribution distribution, ScalarType dtype,
                 int64_t begin, int64_t end) {
  const bool is_integer = distribution == kernel::kInteger;
  const int64_t per_counter = is_integer ? 2 : 4;
  const Converter narrow = converter(is_integer ? kLong : kFloat, dtype);
  for (int64_t block = begin; block < end; ++block) {
    const int64_t first = block * kCounters * per_counter,
                  count = std::min(kCounters * per_counter, random.count - first);
    const Draws draws(random.counters.seed, random.counters.offset + block * kCounters,
                      ceil_div(count, per_counter));
    Block values;
    if (is_integer) {
      draws.write_integers(random, reinterpret_cast<int64_t*>(values.bytes));
    } else {
      draws.write_floats(random, distribution, reinterpret_cast<float*>(values.bytes));
    }
    narrow(&values, 1, static_cast<char*>(random.out) + first * elementSize(dtype), 1, count);
  }
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(draw_blocks);

// A uniform value must be compared with its bound after it is rounded, so only float32 is here.
bool try_random_cpu(const kernel::Random& random, kernel::Distribution distribution,
                    ScalarType dtype) {
  const ScalarType computed = distribution == kernel::kUniform ? dtype : compute_dtype(dtype);
  if (distribution == kernel::kGeometric) return false;
  if (distribution != kernel::kInteger && computed != kFloat) return false;
  const int64_t per_block =
      kBlock / 4 * kernel::Random::per_counter(elementSize(dtype), distribution);
  parallel_for(ceil_div(random.count, per_block), grain_for(4 * kBlock),
               [&](int64_t begin, int64_t end) {
                 HWY_DYNAMIC_DISPATCH(draw_blocks)(random, distribution, dtype, begin, end);
               });
  return true;
}

}  // namespace tenon::native
#endif
