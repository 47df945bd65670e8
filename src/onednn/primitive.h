// Planning and running oneDNN's primitives. All that differs between releases 2 and 3 is here.
#pragma once

#include <dnnl.hpp>
#include <optional>

#include "core/function_ref.h"
#include "core/lru_cache.h"
#include "core/problems/gemm.h"
#include "core/problems/packed_weight.h"

namespace tenon::onednn {

using Descriptor = dnnl::memory::desc;
using Format = dnnl::memory::format_tag;

const dnnl::engine& engine();

/// Of float32 or bfloat16.
dnnl::memory::data_type data_type(ScalarType dtype);

/// What is done to a result, in the order of the calls.
class Epilogue {
 public:
  void scale(double factor);
  /// Adds `factor` times what the result's memory held.
  void accumulate(double factor);
  void activate(Activation activation);

  dnnl::primitive_attr attributes() const;

 private:
  void append(dnnl::algorithm function, double alpha);

  dnnl::post_ops steps_;
};

/// `hint` is a forward pass's plan, or nothing. Throws dnnl::error if there is no implementation.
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

/// A tensor as the caller has it. It is converted to or from what the primitive wants.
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

/// `key` holds all that `plan` depends on, and `addresses` are in the order of its operands. With
/// `packed`, the weights are converted only once. Returns false, having written nothing, unless
/// oneDNN has a fast implementation.
bool run(CacheKey key, FunctionRef<Plan()> plan, ArrayRef<const void*> addresses,
         PackedWeight* packed);

}  // namespace tenon::onednn
