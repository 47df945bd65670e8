// im2col and col2im, which convert between an image and the columns of its sliding patches.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/layer_arguments.h"

namespace tenon::native {
namespace {

struct Patches {
  Patches(IntArrayRef image, IntArrayRef kernel_size, IntArrayRef dilation, IntArrayRef padding,
          IntArrayRef stride)
      : sizes(per_dimension(kernel_size, 2, "kernel_size", 1)),
        dilations(per_dimension(dilation, 2, "dilation", 1)),
        pads(per_dimension(padding, 2, "padding", 0)),
        steps(per_dimension(stride, 2, "stride", 1)) {
    for (int i = 0; i < 2; ++i) {
      const int64_t room = image[i] + 2 * pads[i] - dilations[i] * (sizes[i] - 1) - 1;
      TENON_CHECK(room >= 0,
                  "expected an image that, with padding {}, covers kernel_size {} with dilation "
                  "{}, got sizes {}",
                  pads, sizes, dilations, image);
      counts.push_back(room / steps[i] + 1);
    }
  }

  // Views a padded image as [N, C, taps along H, taps along W, patches along H, patches along W].
  Tensor of(const Tensor& padded) const {
    const IntArrayRef s = padded.strides();
    return make_view(
        padded, {padded.size(0), padded.size(1), sizes[0], sizes[1], counts[0], counts[1]},
        {s[0], s[1], s[2] * dilations[0], s[3] * dilations[1], s[2] * steps[0], s[3] * steps[1]});
  }

  Shape sizes, dilations, pads, steps, counts;
};

Tensor batched(const Tensor& self, int64_t rank) {
  TENON_CHECK((self.dim() == rank || self.dim() == rank - 1) &&
                  product(self.sizes().slice(self.dim() - rank + 1)) > 0,
              "expected self to have {} or {} dimensions, none empty but the batch, got shape {}",
              rank - 1, rank, self.sizes());
  return self.dim() == rank ? self : self.unsqueeze(0);
}

}  // namespace

Tensor im2col(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  const Tensor image = batched(self, 4);
  const Patches patches(image.sizes().slice(2), kernel_size, dilation, padding, stride);
  const Tensor padded = tenon::constant_pad_nd(
      image, {patches.pads[1], patches.pads[1], patches.pads[0], patches.pads[0]});
  const Tensor columns =
      patches.of(padded).clone(MemoryFormat::Contiguous).flatten(4).flatten(1, 3);
  return self.dim() == 4 ? columns : columns[0];
}

// For a single tap, no two patches touch the same pixel. Each tap is therefore a plain addition,
// and the sums have a fixed order.
Tensor col2im(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  const Tensor columns = batched(self, 3);
  const Shape size = per_dimension(output_size, 2, "output_size", 1);
  const Patches patches(size, kernel_size, dilation, padding, stride);
  const int64_t taps = product(patches.sizes);
  TENON_CHECK(columns.size(1) % taps == 0 && columns.size(2) == product(patches.counts),
              "expected self to have a multiple of {} rows and {} columns, got shape {}", taps,
              product(patches.counts), self.sizes());
  const Tensor padded =
      columns.new_zeros({columns.size(0), columns.size(1) / taps, size[0] + 2 * patches.pads[0],
                         size[1] + 2 * patches.pads[1]},
                        compute_dtype(self.scalar_type()));
  const Tensor targets = patches.of(padded);
  const Tensor terms = columns.reshape(targets.sizes());
  for (int64_t i = 0; i < patches.sizes[0]; ++i) {
    for (int64_t j = 0; j < patches.sizes[1]; ++j)
      targets.select(2, i).select(2, j).add_(terms.select(2, i).select(2, j));
  }
  const Tensor inside =
      padded.narrow(2, patches.pads[0], size[0]).narrow(3, patches.pads[1], size[1]);
  return (self.dim() == 3 ? inside : inside[0])
      .to(self.scalar_type(), /*non_blocking=*/false, /*copy=*/true, MemoryFormat::Contiguous);
}

}  // namespace tenon::native
