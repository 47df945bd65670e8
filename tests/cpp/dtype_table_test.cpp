// The dtype table against what the compiler knows of each element type.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/dtypes.h"

namespace tenon {
namespace {

template <class T>
void expect_range(const DtypeRange& range) {
  if constexpr (std::is_arithmetic_v<T>) {
    using Limits = std::numeric_limits<T>;
    EXPECT_EQ(range.digits, Limits::digits);
    EXPECT_EQ(range.smallest_normal, Limits::is_integer ? 1 : Limits::min());
    EXPECT_EQ(range.lowest, static_cast<double>(Limits::lowest()));
    EXPECT_EQ(range.largest, static_cast<double>(Limits::max()));
  } else if constexpr (requires { typename T::value_type; }) {
    expect_range<typename T::value_type>(range);  // A complex dtype has the range of its parts.
  } else {
    const auto from_bits = [](int bits) {
      return std::bit_cast<T>(static_cast<decltype(T::x)>(bits));
    };
    const int beyond = std::is_same_v<T, Float8_e4m3fn> ? 0 : 1;  // That type has no infinity.
    EXPECT_EQ(from_bits(T(1).x + 1), 1 + std::ldexp(1, 1 - range.digits));
    EXPECT_EQ(range.smallest_normal, from_bits(1 << (range.digits - 1)));
    EXPECT_EQ(range.lowest, from_bits(T(-HUGE_VALF).x - beyond));
    EXPECT_EQ(range.largest, from_bits(T(HUGE_VALF).x - beyond));
  }
}

TEST(DtypeTable, TheRangesAreThoseOfTheElementTypes) {
  for (const DtypeInfo& row : kDtypeTable) {
    SCOPED_TRACE(row.names.torch);
    visit_dtype<~DtypeSet{0}>(row.dtype, [&]<class T>(T) { expect_range<T>(row.range); });
  }
}

TEST(DtypeTable, TheLibraryKnowsEverySizeAndRefusesOtherNumbers) {
  for (const ScalarType dtype : scalar_types())
    EXPECT_EQ(element_size_in_library(dtype), elementSize(dtype));
  for (const int number : {-1, 12, 100}) {
    EXPECT_THROW(elementSize(static_cast<ScalarType>(number)), Error);
    EXPECT_THROW(dtype_name(static_cast<ScalarType>(number)), Error);
  }
}

}  // namespace
}  // namespace tenon
