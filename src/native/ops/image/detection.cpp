// torchvision's operators for detectors.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/assertions.h"
#include "native/engines/each.h"
#include "native/portable/boxes.h"
#include "native/portable/regions.h"

namespace tenon::native {
namespace {

using Pair = std::tuple<Tensor, Tensor>;

struct Pooling {
  const char* name;
  double scale;
  int64_t rows, columns;
  bool is_position_sensitive = false, has_details = true;
};

// `fields` are those of the kernel that kernel::Regions lacks.
template <class Kernel, class... Fields>
Pair pool_regions(const Tensor& input, const Tensor& rois, const Pooling& pooling,
                  Fields... fields) {
  const auto [name, scale, rows, columns, is_position_sensitive, has_details] = pooling;
  TENON_CHECK(input.dim() == 4 && rois.dim() == 2 && rois.size(1) == 5,
              "expected an input [N, C, H, W] and rois [K, 5], got shapes {} and {}", input.sizes(),
              rois.sizes());
  check_dtype("rois", rois, kFloatingDtypes);
  TENON_CHECK(rows > 0 && columns > 0, "expected a positive pooled size, got {} by {}", rows,
              columns);
  const int64_t cells = is_position_sensitive ? checked_numel({rows, columns}) : 1;
  TENON_CHECK(input.size(1) % cells == 0,
              "expected channels that the {} cells divide, got shape {}", cells, input.sizes());
  const Tensor out = input.new_empty({rois.size(0), input.size(1) / cells, rows, columns});
  const Tensor details = has_details ? tenon::empty_like(out, kInt) : Tensor();
  TENON_CHECK(input.numel() > 0 || out.numel() == 0,
              "expected an input with elements, got shape {}", input.sizes());
  const Tensor regions = rois.to(compute_dtype(input.scalar_type()));
  require_within(regions.select(1, 0), 0, static_cast<double>(input.size(0) - 1), name,
                 "expected rois that name an image of the batch");
  Each each(input);
  const int64_t width = input.is_cpu() ? Kernel::kHostWidth : Kernel::kGpuWidth;
  each.run(Kernel{{each.view<4>(input), each.view<4>(out), each.view<4>(details),
                   each.view<2>(regions), scale, is_position_sensitive},
                  fields...},
           {out.size(0), ceil_div(out.size(1), width), rows, columns}, {.cost = 32 * width});
  return {out, details};
}

int64_t checked_samples(int64_t sampling_ratio) {
  TENON_CHECK(sampling_ratio <= 1 << 12, "expected a sampling_ratio of at most 4096, got {}",
              sampling_ratio);
  return sampling_ratio;
}

}  // namespace

Tensor torchvision_nms(const Tensor& dets, const Tensor& scores, double iou_threshold) {
  TENON_CHECK(dets.dim() == 2 && dets.size(1) == 4 && scores.sizes() == IntArrayRef(dets.size(0)),
              "expected dets [N, 4] and scores [N], got shapes {} and {}", dets.sizes(),
              scores.sizes());
  const Tensor order = scores.argsort(/*dim=*/0, /*descending=*/true);
  const Tensor corners = widened(dets).t().index_select(1, order);
  const int64_t count = dets.size(0), words = ceil_div(count, kernel::kBoxesPerWord);
  // A GPU compares all the pairs side by side.
  const Tensor overlaps = dets.is_cuda() ? order.new_empty({count, words}) : Tensor();
  const Tensor suppressed = order.new_zeros(words), is_kept = order.new_empty(count, kBool);
  Each each(corners);
  const kernel::Boxes boxes{each.view<2>(corners), iou_threshold};
  if (overlaps.defined())
    each.run(kernel::FindOverlaps{boxes, each.view<2>(overlaps)}, {count, words});
  each.run(kernel::SuppressBoxes{boxes, each.view<2>(overlaps), each.view<1>(suppressed),
                                 each.view<1>(is_kept)},
           {each.team()});
  return order.masked_select(is_kept);
}

Tensor torchvision_roi_align(const Tensor& input, const Tensor& rois, double spatial_scale,
                             int64_t pooled_height, int64_t pooled_width, int64_t sampling_ratio,
                             bool aligned) {
  return std::get<0>(pool_regions<kernel::AlignRegions>(
      input, rois,
      {"roi_align", spatial_scale, pooled_height, pooled_width, false, /*has_details=*/false},
      checked_samples(sampling_ratio), aligned));
}

Pair torchvision_ps_roi_align(const Tensor& input, const Tensor& rois, double spatial_scale,
                              int64_t pooled_height, int64_t pooled_width, int64_t sampling_ratio) {
  return pool_regions<kernel::AlignRegions>(
      input, rois,
      {"ps_roi_align", spatial_scale, pooled_height, pooled_width, /*is_position_sensitive=*/true},
      checked_samples(sampling_ratio), /*is_aligned=*/true);
}

Pair torchvision_roi_pool(const Tensor& input, const Tensor& rois, double spatial_scale,
                          int64_t pooled_height, int64_t pooled_width) {
  return pool_regions<kernel::PoolRegions>(
      input, rois, {"roi_pool", spatial_scale, pooled_height, pooled_width});
}

Pair torchvision_ps_roi_pool(const Tensor& input, const Tensor& rois, double spatial_scale,
                             int64_t pooled_height, int64_t pooled_width) {
  return pool_regions<kernel::PoolRegions>(
      input, rois,
      {"ps_roi_pool", spatial_scale, pooled_height, pooled_width, /*is_position_sensitive=*/true});
}

Tensor torchvision_deform_conv2d(const Tensor& input, const Tensor& weight, const Tensor& offset,
                                 const Tensor& mask, const Tensor& bias, int64_t stride_h,
                                 int64_t stride_w, int64_t pad_h, int64_t pad_w, int64_t dilation_h,
                                 int64_t dilation_w, int64_t groups, int64_t offset_groups,
                                 bool use_mask) {
  TENON_CHECK(input.dim() == 4 && weight.dim() == 4 && offset_groups > 0 &&
                  input.size(1) % offset_groups == 0 && product(input.sizes().slice(1)) > 0,
              "expected an input [N, C, H, W] whose channels {} offset_groups divide, and a 4-d "
              "weight, got shapes {} and {}",
              offset_groups, input.sizes(), weight.sizes());
  const Shape shape =
      convolution_meta(input, weight, bias, {stride_h, stride_w}, {pad_h, pad_w},
                       {dilation_h, dilation_w}, /*transposed=*/false, {0, 0}, groups)
          .shape;
  const int64_t taps = weight.size(2) * weight.size(3), channels = input.size(1),
                positions = shape[2] * shape[3];
  const Tensor factors = use_mask ? mask : Tensor();
  check_same_dtype("offset", offset, "input", input);
  check_same_dtype("mask", factors, "input", input);
  check_shape("offset", offset, {shape[0], 2 * offset_groups * taps, shape[2], shape[3]});
  check_shape("mask", factors, {shape[0], offset_groups * taps, shape[2], shape[3]});
  Tensor out = input.new_empty(shape);
  const Tensor filters = weight.reshape({groups, shape[1] / groups, channels / groups * taps});
  // The columns are far larger than the images, so they hold only a few at a time.
  const int64_t most = std::max<int64_t>((int64_t{1} << 25) / (channels * taps * positions), 1);
  for (int64_t first = 0; first < shape[0]; first += most) {
    const int64_t count = std::min(most, shape[0] - first), group = channels / offset_groups;
    const auto part = [&](const Tensor& tensor) {
      return tensor.defined() ? tensor.narrow(0, first, count) : tensor;
    };
    const Tensor columns = input.new_empty({count, channels, taps, positions});
    Each each(input);
    each.run(kernel::DeformColumns{each.view<4>(part(input)),
                                   each.view<4>(part(offset)),
                                   each.view<4>(part(factors)),
                                   each.view<4>(columns),
                                   group,
                                   weight.size(3),
                                   {stride_h, stride_w},
                                   {pad_h, pad_w},
                                   {dilation_h, dilation_w}},
             {count, offset_groups, ceil_div(group, kernel::DeformColumns::kWidth), taps, shape[2],
              shape[3]},
             {.cost = 128});
    const Tensor products =
        filters.matmul(columns.view({count, groups, filters.size(2), positions}));
    tenon::add_out(part(out), products.view(part(out).sizes()), bias.view({shape[1], 1, 1}));
  }
  return out;
}

}  // namespace tenon::native
