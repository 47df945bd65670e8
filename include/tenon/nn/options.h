// What the options of modules and optimisers are made of.
#pragma once

#include <tenon/tensor.h>

#include <array>

/// Declares an option `name`, with a getter and a setter that can be chained. A default may follow.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_OPTION(Type, name)               \
 public:                                       \
  auto name(Type value)->decltype(*this) {     \
    name##_ = std::move(value);                \
    return *this;                              \
  }                                            \
  const Type& name() const { return name##_; } \
  Type& name() { return name##_; }             \
                                               \
 private:                                      \
  Type name##_
// NOLINTEND(bugprone-macro-parentheses)

namespace tenon {

/// Names one of the alternatives of an option. One that the option lacks is an error at its use.
enum class Choice {
  // clang-format off
  kNone, kMean, kSum, kBatchMean, kMax,
  kZeros, kConstant, kReflect, kReplicate, kCircular, kBorder, kReflection, kValid, kSame,
  kNearest, kNearestExact, kLinear, kBilinear, kBicubic, kTrilinear, kArea,
  kConv1D, kConv2D, kConv3D, kConvTranspose1D, kConvTranspose2D, kConvTranspose3D,
  kSigmoid, kTanh, kReLU, kLeakyReLU, kGELU, kFanIn, kFanOut,
  // clang-format on
};
using enum Choice;

/// These are the values of an operator's `reduction`.
namespace Reduction {
enum Reduction { None, Mean, Sum };
}

/// Holds kCount numbers. One number stands for kCount equal ones.
template <size_t kCount, class T = int64_t>
class ExpandingArray {
 public:
  template <class Number>
  requires std::is_convertible_v<Number, T> ExpandingArray(Number each) { values_.fill(each); }
  ExpandingArray(std::initializer_list<T> list) : ExpandingArray(ArrayRef<T>(list)) {}
  ExpandingArray(const std::vector<T>& list) : ExpandingArray(ArrayRef<T>(list)) {}
  ExpandingArray(const std::array<T, kCount>& list) : values_(list) {}
  ExpandingArray(ArrayRef<T> list) {
    if (list.size() != kCount)
      throw Error("expected " + std::to_string(kCount) + " values, got " +
                  std::to_string(list.size()));
    for (size_t i = 0; i < kCount; ++i) values_[i] = list[i];
  }

  const std::array<T, kCount>& operator*() const { return values_; }
  std::array<T, kCount>& operator*() { return values_; }
  const std::array<T, kCount>* operator->() const { return &values_; }
  operator ArrayRef<T>() const { return values_; }
  size_t size() const { return kCount; }

 private:
  std::array<T, kCount> values_;
};

}  // namespace tenon
