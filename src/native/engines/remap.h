// Copying each pixel of an image from one pixel of another, where separable.h does not.
#pragma once

#include "native/engines/taps.h"
#include "native/portable/resample.h"

namespace tenon::native {

/// `work` describes both images, and what maps one to the other.
inline void remap(const Each& each, kernel::Remap work, const Tensor& out) {
  work.channels_last = is_channels_last(work.out);
  const int width = channel_width({work.input, work.out}),
            planes = planes_for(out, work.out, width);
  if (planes == 1)
    return each.run(work, site_space(work.out, work.channels_last, width),
                    {.width = width, .planes = 1});
  kernel::Image groups = work.out;
  groups.sizes[1] = ceil_div(groups.sizes[1], planes);
  each.run_on_gpu(work, site_space(groups, work.channels_last), {.width = 1, .planes = planes});
}

}  // namespace tenon::native
