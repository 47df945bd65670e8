#include "native/cpu/formula_code.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/formula_code.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

// The bytes of an uninitialised or reinterpreted tensor need not be valid bools.
using BoolByte = uint8_t;

template <class Body, class T, size_t... kOperand>
HWY_INLINE void map(const void* const* operands, [[maybe_unused]] unsigned repeated, void* out,
                    int64_t count, const void* later, std::index_sequence<kOperand...>) {
  const T* const inputs[] = {static_cast<const T*>(operands[kOperand])...};
  T* results = static_cast<T*>(out);
  if constexpr (std::is_same_v<T, BoolByte>) {
    for (int64_t i = 0; i < count; ++i)
      results[i] = Body::integral(T(inputs[kOperand][i] != 0)...) != 0;
  } else if constexpr (std::is_integral_v<T>) {
    for (int64_t i = 0; i < count; ++i) results[i] = Body::integral(inputs[kOperand][i]...);
  } else {
    const int64_t masks[] = {(repeated >> kOperand & 1) != 0 ? 0 : int64_t{-1}...};
    for (int64_t i = 0; i < count; i += Vec<T>::kLanes) {
      prefetch(static_cast<const T*>(later) + i);
      Body::floating(Vec<T>::load(inputs[kOperand] + (i & masks[kOperand]))...).store(results + i);
    }
  }
}

template <class Body, class T>
void map_block(const void* const* operands, unsigned repeated, void* out, int64_t count,
               const void* later) {
  map<Body, T>(operands, repeated, out, count, later, std::make_index_sequence<Body::kArity>());
}

struct BlockFunctions {
  BlockFunction for_float, for_double, for_int64, for_int32, for_bool;
};

#include "native/cpu/formula_bodies.inc"

BlockFunction find_block_function(int body, ScalarType compute) {
  if (compute == kLong) return kBodies[body].for_int64;
  if (compute == kInt) return kBodies[body].for_int32;
  if (compute == kBool) return kBodies[body].for_bool;
  if (compute == kFloat) return kBodies[body].for_float;
  TENON_ASSERT(compute == kDouble);
  return kBodies[body].for_double;
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(find_block_function);

BlockFunction block_function(const Formula& formula, ScalarType compute) {
  return HWY_DYNAMIC_DISPATCH(find_block_function)(formula.body, compute);
}

}  // namespace tenon::native
#endif
