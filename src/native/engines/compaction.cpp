#include "native/engines/compaction.h"

#include <tenon/functions.h>

#include "core/check.h"
#include "native/engines/complex_views.h"

namespace tenon::native {
namespace {

void check_has_elements(const Tensor& flags) {
  TENON_CHECK(!flags.is_meta(),
              "expected elements, which decide the result's shape, got a meta tensor");
}

Tensor flat(const Tensor& tensor) { return tensor.contiguous().view(-1); }

}  // namespace

Tensor true_coordinates(const Tensor& flags) {
  check_has_elements(flags);
  if (flags.numel() == 0 || flags.dim() == 0)
    return flags.new_empty({flags.dim(), flags.numel() > 0 && flags.item<bool>() ? 1 : 0}, kLong);
  return (flags.is_cpu() ? true_coordinates_cpu : true_coordinates_cuda)(flags.contiguous());
}

void write_true_coordinates(const Tensor& flags, const Tensor& out) {
  if (flags.numel() == 0 || out.numel() == 0 || out.is_meta()) return;
  if (out.is_cuda()) return write_true_coordinates_cuda(flags.contiguous(), out);
  const Tensor found = true_coordinates_cpu(flags.contiguous()).slice(1, 0, out.size(1));
  out.slice(1, 0, found.size(1)).copy_(found);
}

Tensor compress(const Tensor& values, const Tensor& flags) {
  check_has_elements(flags);
  if (flags.numel() == 0) return values.new_empty(0);
  if (flags.is_cuda() && !values.is_complex()) return compress_cuda(flat(values), flat(flags));
  return values.take(true_coordinates(flat(flags))[0]);
}

void expand(const Tensor& source, const Tensor& flags, const Tensor& out, const char* name,
            const char* message) {
  if (out.numel() == 0 || out.is_meta()) return;
  if (out.is_complex()) {
    const Tensor pairs = pairs_of(out);
    return expand(pairs_of(resolved(source)), flags.unsqueeze(-1).expand(pairs.sizes()), pairs,
                  name, message);
  }
  if (out.is_cuda()) return expand_cuda(flat(source), flat(flags), out, name, message);
  const Tensor positions = true_coordinates_cpu(flat(flags))[0];
  TENON_CHECK(positions.numel() <= source.numel(), "{}", message);
  out.put_(positions, source.reshape(-1).narrow(0, 0, positions.numel()));
}

}  // namespace tenon::native
