#include "native/cpu/convert.h"

#include "native/engines/each.h"
#include "native/engines/versions.h"
#include "native/portable/base.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/convert.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Converts the longest prefix that the hardware's float16 instructions can, and returns its length.
// Highway's emulation of them drops infinities, so other targets leave it all to the plain loop.
template <class From, class To>
int64_t convert_halves([[maybe_unused]] const From* source, [[maybe_unused]] To* target,
                       [[maybe_unused]] int64_t count) {
  int64_t done = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const hn::ScalableTag<float> wide;
  const hn::Rebind<hwy::float16_t, decltype(wide)> narrow;
  const auto lanes = static_cast<int64_t>(hn::Lanes(wide));
  if constexpr (std::is_same_v<From, Half> && std::is_same_v<To, float>) {
    for (; done + lanes <= count; done += lanes) {
      const auto halves = hn::LoadU(narrow, reinterpret_cast<const hwy::float16_t*>(source + done));
      hn::StoreU(hn::PromoteTo(wide, halves), wide, target + done);
    }
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Half>) {
    for (; done + lanes <= count; done += lanes) {
      hn::StoreU(hn::DemoteTo(narrow, hn::LoadU(wide, source + done)), narrow,
                 reinterpret_cast<hwy::float16_t*>(target + done));
    }
  }
#endif
  return done;
}

// Copies a prefix of the elements at even places, and returns its length. It stops before the last,
// since no odd place need follow that.
template <class From, class To>
int64_t take_even([[maybe_unused]] const From* source, [[maybe_unused]] To* target,
                  [[maybe_unused]] int64_t count) {
  int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<From, To> && std::is_floating_point_v<From>) {
    const hn::ScalableTag<From> tag;
    for (const auto lanes = static_cast<int64_t>(hn::Lanes(tag)); done + lanes < count;
         done += lanes) {
      const From* pairs = source + 2 * done;
      prefetch_to_l2(pairs + 4096);
      hn::StoreU(hn::ConcatEven(tag, hn::LoadU(tag, pairs + lanes), hn::LoadU(tag, pairs)), tag,
                 target + done);
    }
  }
#endif
  return done;
}

template <class From, class To>
void convert(const void* source, int64_t source_stride, void* target, int64_t target_stride,
             int64_t count) {
  // The bytes of an uninitialised or reinterpreted tensor need not be valid bools.
  constexpr bool kBools = std::is_same_v<From, bool>;
  // The real or the imaginary parts of complex numbers lie at every other place.
  constexpr bool kMovesParts = std::is_same_v<From, To> && std::is_floating_point_v<From>;
  const auto* from = static_cast<const std::conditional_t<kBools, uint8_t, From>*>(source);
  auto* to = static_cast<To*>(target);
  const auto cast = [](auto value) HWY_ATTR { return kernel::cast<To>(static_cast<From>(value)); };
  if (source_stride == 1 && target_stride == 1) {
    for (int64_t i = convert_halves(from, to, count); i < count; ++i) to[i] = cast(from[i]);
  } else if (source_stride == 0 && target_stride == 1) {
    const To value = cast(*from);
    for (int64_t i = 0; i < count; ++i) to[i] = value;
  } else if (kMovesParts && source_stride == 2 && target_stride == 1) {
    for (int64_t i = take_even(from, to, count); i < count; ++i) to[i] = cast(from[2 * i]);
  } else if (std::is_same_v<From, To> && source_stride == -1 && target_stride == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = cast(from[-i]);
  } else {
#pragma GCC unroll 4
    for (; count > 0; --count, from += source_stride, to += target_stride) *to = cast(*from);
  }
}

// Returns null for the rare pairs, which are not worth compiling for each target.
Converter find_converter(ScalarType from, ScalarType to) {
  Converter found = nullptr;
  visit_dtype<kRealDtypes>(from, [&]<class From>(From) {
    visit_dtype<kRealDtypes>(to, [&]<class To>(To) {
      constexpr DtypeSet kBoth =
          dtype_set(CppTypeToScalarType<From>::value, CppTypeToScalarType<To>::value);
      if constexpr ((kBoth & ~kAllDtypes) == 0 || (kBoth & ~kFloat8Dtypes) == dtype_set(kFloat) ||
                    (kBoth & ~kFloat8Dtypes) == dtype_set(kBFloat16))
        found = convert<From, To>;
    });
  });
  return found;
}

template <class T>
void transpose(const T* source, int64_t pitch, int64_t lines, int64_t length, T* tile) {
  int64_t line = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    const hn::FixedTag<T, 4> tag;
    for (; line + 4 <= lines && length >= 4; line += 4) {
      for (int64_t next = 0; next < length; next += 4) {
        const int64_t at = std::min(next, length - 4);
        const T* from = source + line * pitch + at;
        // Each line is too short for the core's prefetcher, so this fetches the next tile's.
        prefetch_to_l2(from + (next / 4 % 4) * pitch + kTileSide);
        const auto a = hn::LoadU(tag, from), b = hn::LoadU(tag, from + pitch);
        const auto c = hn::LoadU(tag, from + 2 * pitch), d = hn::LoadU(tag, from + 3 * pitch);
        const auto ac = hn::InterleaveLower(tag, a, c), bd = hn::InterleaveLower(tag, b, d);
        const auto ca = hn::InterleaveUpper(tag, a, c), db = hn::InterleaveUpper(tag, b, d);
        T* to = tile + at * kTileSide + line;
        hn::StoreU(hn::InterleaveLower(tag, ac, bd), tag, to);
        hn::StoreU(hn::InterleaveUpper(tag, ac, bd), tag, to + kTileSide);
        hn::StoreU(hn::InterleaveLower(tag, ca, db), tag, to + 2 * kTileSide);
        hn::StoreU(hn::InterleaveUpper(tag, ca, db), tag, to + 3 * kTileSide);
      }
    }
  }
#endif
  for (; line < lines; ++line) {
    for (int64_t at = 0; at < length; ++at) tile[at * kTileSide + line] = source[line * pitch + at];
  }
}

void transpose_bits(const char* source, int64_t pitch, int64_t lines, int64_t length,
                    size_t itemsize, char* tile) {
  const auto as = [&]<class T>(T) {
    transpose(reinterpret_cast<const T*>(source), pitch, lines, length, reinterpret_cast<T*>(tile));
  };
  switch (itemsize) {
    case 1: return as(uint8_t{});
    case 2: return as(uint16_t{});
    case 4: return as(uint32_t{});
    default: return as(uint64_t{});
  }
}

void interleave_parts(const void* even, const void* odd, int64_t itemsize, int64_t count,
                      void* pairs) {
  const auto as = [&]<class T>(T* __restrict target) HWY_ATTR {
    for (int64_t i = 0; i < count; ++i) {
      target[2 * i] = static_cast<const T*>(even)[i];
      target[2 * i + 1] = static_cast<const T*>(odd)[i];
    }
  };
  itemsize == 4 ? as(static_cast<float*>(pairs)) : as(static_cast<double*>(pairs));
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(find_converter);
HWY_EXPORT(transpose_bits);
HWY_EXPORT(interleave_parts);
HWY_EXPORT(target_name);

namespace {

template <class From, class To>
void convert_rare(const void* source, int64_t source_stride, void* target, int64_t target_stride,
                  int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<To*>(target)[i * target_stride] =
        kernel::cast<To>(static_cast<const From*>(source)[i * source_stride]);
}

}  // namespace

Converter converter(ScalarType from, ScalarType to) {
  if (from == to && !contains(kAllDtypes, from)) from = to = bits_dtype(from);
  Converter found = HWY_DYNAMIC_DISPATCH(find_converter)(from, to);
  if (found != nullptr) return found;
  visit_dtype<kRealDtypes>(from, [&]<class From>(From) {
    visit_dtype<kRealDtypes>(to, [&]<class To>(To) {
      if constexpr (!contains(kAllDtypes, CppTypeToScalarType<From>::value) ||
                    !contains(kAllDtypes, CppTypeToScalarType<To>::value))
        found = convert_rare<From, To>;
    });
  });
  return found;
}

void interleave(const void* even, const void* odd, int64_t itemsize, int64_t count, void* pairs) {
  HWY_DYNAMIC_DISPATCH(interleave_parts)(even, odd, itemsize, count, pairs);
}

void transpose_tile(const char* source, int64_t pitch, int64_t lines, int64_t length,
                    size_t itemsize, char* tile) {
  HWY_DYNAMIC_DISPATCH(transpose_bits)(source, pitch, lines, length, itemsize, tile);
}

const char* cpu_target_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace tenon::native
#endif
