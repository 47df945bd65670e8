// Planning and running oneDNN's primitives. All that differs between releases 2 and 3 is here.
#pragma once

#include <dnnl.hpp>
#include <optional>

#include "core/function_ref.h"
#include "core/lru_cache.h"
#include "core/problems/gemm.h"
#include "core/problems/packed_weight.h"
#include "core/problems/quantized_weight.h"

namespace tenon::onednn {

using Descriptor = dnnl::memory::desc;
using Format = dnnl::memory::format_tag;

const dnnl::engine& engine();

dnnl::memory::data_type data_type(ScalarType dtype);

/// Collects the steps that a primitive applies to its result, in the order of the calls.
class Epilogue {
 public:
  void scale(double factor);
  /// Adds `factor` times what the result's memory held.
  void accumulate(double factor);
  void activate(Activation activation);
  /// Prepares the result for a store as an integer of this dtype, which rounds and saturates.
  void quantize(const AffineQuantization& quantization, ScalarType dtype);

  /// Multiplies each channel's sum by its factor before all else. The vector must outlive the
  /// planning. Release 2 builds it into the primitive, and release 3 takes it as kFactorsArgument.
  void scale_channels(ArrayRef<float> factors, int weight_mask) {
    factors_ = factors;
    weight_mask_ = weight_mask;
  }
#if DNNL_VERSION_MAJOR >= 3
  static constexpr int kFactorsArgument = DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS;
#else
  static constexpr int kFactorsArgument = 0;
#endif
  static constexpr bool kScalesTheBias = DNNL_VERSION_MAJOR < 3;

  dnnl::primitive_attr attributes() const;

 private:
  void append(dnnl::algorithm function, double alpha, double beta = 0);

  dnnl::post_ops steps_;
  ArrayRef<float> factors_;
  int weight_mask_ = 0;
};

/// Returns oneDNN's choice of implementation. For a backward pass, `hint` holds the forward pass's
/// choice, and otherwise it is empty. Throws dnnl::error if there is no implementation.
template <class Primitive, class... Hint, class... Arguments>
typename Primitive::primitive_desc choose(const Epilogue& epilogue, const std::tuple<Hint...>& hint,
                                          const Arguments&... arguments) {
  return std::apply(
      [&](const auto&... forward) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR >= 3
        return {engine(), arguments..., forward..., epilogue.attributes()};
#else
        return {typename Primitive::desc(arguments...), epilogue.attributes(), engine(),
                forward...};
#endif
      },
      hint);
}

/// Describes a tensor in the caller's layout. It is converted to or from the layout that the
/// primitive wants.
struct Operand {
  enum Use { kRead, kWritten, kUpdated };

  int id;
  Descriptor layout;
  Use use = kRead;
};

struct Plan {
  dnnl::primitive_desc_base choice;
  std::vector<Operand> operands;
};

/// Runs this thread's cached primitive for `key`, which must hold all that `plan` depends on.
/// `addresses` are in the order of the plan's operands. With `packed`, the weights are converted
/// only once. Returns false, having written nothing, if oneDNN has no fast implementation.
bool run(CacheKey key, FunctionRef<Plan()> plan, ArrayRef<const void*> addresses,
         PackedWeight* packed);

}  // namespace tenon::onednn
