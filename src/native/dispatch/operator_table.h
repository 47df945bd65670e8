// The operators as data, for tenon::call and for the program library.
#pragma once

#include <tenon/extension.h>

#include "core/check.h"
#include "native/operator_ids.h"

namespace tenon::native {

using extension::Parameter;
struct Formula;

/// Facts about an operator that graph passes rely on. They come from `tags:` in the YAML file.
enum class Tag {
  kFresh,          ///< The results share no memory with the arguments.
  kView,           ///< The results may share memory with the first argument, and with no other.
  kRandom,         ///< The operator may draw random numbers.
  kReadsStrides,   ///< The results depend on the first argument's strides or storage.
  kDataDependent,  ///< The results' shapes may depend on elements, which the meta device lacks.
  kSynchronizes,   ///< The shapes are known, but on a GPU the operator reads elements on the host.
  kSideEffects,    ///< The operator must run even though it has no results, as an assertion does.
  kUpdatesRunningStats,  ///< In training it writes running statistics, which its schema omits.

  // The next five tags say how an operator reacts to rounding, and it has at most one of them. One
  // with none, such as a division or a logarithm, may turn a rounded operand into infinity or NaN.

  kSelects,          ///< Each floating result is zero or an argument's element, up to its sign.
  kBounded,          ///< The results do not outgrow large operands, as with norms and activations.
  kWellConditioned,  ///< Rounded operands give a nearby result, which may be far larger than they.
  kContraction,      ///< The operator is built on a GEMM, a convolution or attention.
  kDiscontinuous,    ///< A result jumps at some floating operands, as that of `floor` does.
};

/// Has one bit for each tag.
using TagSet = uint32_t;

constexpr TagSet tag_set(std::initializer_list<Tag> tags) {
  TagSet set = 0;
  for (const Tag tag : tags) set |= TagSet{1} << static_cast<int>(tag);
  return set;
}

/// One overload of one operator.
struct Operator {
  bool has(Tag tag) const { return (tags & tag_set({tag})) != 0; }
  bool is_from_plugin() const { return id == Op::kNone; }
  /// Whether the operator uses only the shape, the dtype and the device of this argument.
  bool ignores_elements_of(size_t position) const {
    return position < 32 && ((shape_only >> position) & 1U) != 0;
  }

  OperatorInfo info;
  Op id;
  Op canonical;   ///< The overload that this one is another name for, or else `id`.
  Op functional;  ///< The overload that this one is the in-place form of, or else `id`.
  TagSet tags;
  uint32_t shape_only;
  uint32_t dtypes;  ///< This DtypeSet is for the first tensor, or for a formula's operands.
  ArrayRef<Parameter> parameters;
  const void* function;
  std::vector<Value> (*unbox)(const void* function, Arguments& arguments);
  /// Returns the formula for these arguments. It is null unless the operator is pointwise and
  /// returns a new tensor.
  const Formula* (*formula)(Arguments& arguments);
};

/// Returns Tenon's own operators, sorted by name.
ArrayRef<Operator> operator_table();

/// Returns the operators of plug-ins, which stay until the process ends.
std::vector<const Operator*> plugin_operators();
const Operator* find_plugin_operator(std::string_view name);

}  // namespace tenon::native

namespace tenon::detail {

TENON_API const native::Operator& operator_row(native::Op id);

/// Looks up "add.Tensor", "relu" or "relu.default". Returns null if there is no such operator.
TENON_API const native::Operator* find_operator(std::string_view name);

/// Calls an operator with one value for each of its parameters.
TENON_API std::vector<Value> invoke(const native::Operator& row, const std::vector<Value>& values);

}  // namespace tenon::detail
