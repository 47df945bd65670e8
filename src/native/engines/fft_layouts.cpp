// Arranges a transform for a back end that takes only a few dense last dimensions.
#include <tenon/functions.h>

#include "core/tensor_impl.h"
#include "native/engines/fft.h"

namespace tenon::native {

void transform_by_last_dims(const Fft& fft, int64_t most_dims,
                            void (*back_end)(const Tensor&, const Tensor&, int64_t, bool)) {
  const auto& [input, out, dims, is_inverse, scale] = fft;
  const int64_t rank = std::ssize(dims);
  if (rank > most_dims) {
    // The last dimensions go first, unless they make the result real.
    const IntArrayRef all = dims, early = all.slice(0, rank - most_dims),
                      late = all.slice(rank - most_dims);
    const Tensor between = tenon::empty_like(out.is_complex() ? out : input);
    transform_by_last_dims({input, between, out.is_complex() ? late : early, is_inverse, 1},
                           most_dims, back_end);
    return transform_by_last_dims(
        {between, out, out.is_complex() ? early : late, is_inverse, scale}, most_dims, back_end);
  }
  Shape last;
  for (int64_t dim = -rank; dim < 0; ++dim) last.push_back(dim);
  const auto suits = [](const Tensor& tensor) {
    const auto bytes = static_cast<int64_t>(elementSize(toComplexType(tensor.scalar_type())));
    return tensor.is_contiguous() && alignment_of(tensor.data_ptr(), bytes) == bytes;
  };
  const Tensor given = input.movedim(dims, last), wanted = out.movedim(dims, last);
  const Tensor source =
      suits(given) && out.is_complex() ? given : given.clone(MemoryFormat::Contiguous);
  const Tensor target = suits(wanted) ? wanted : wanted.new_empty(wanted.sizes());
  back_end(source, target, rank, is_inverse);
  scale == 1 ? wanted.copy_(target) : tenon::mul_out(wanted, target, scale);
}

}  // namespace tenon::native
