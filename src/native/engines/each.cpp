#include "native/engines/each.h"

#include "cuda/launch.h"

namespace tenon::native {

void* Each::address(const Tensor& tensor) {
  if (tensor.defined()) {
    reach_ = std::max(reach_, storage_bytes(tensor.sizes(), tensor.strides(), 0, 1));
    reach_ = std::max(reach_, tensor.numel());
  }
  return device_address(tensor);
}

void Each::describe(const Tensor& tensor, int64_t rank, int64_t pad_at, int64_t* sizes,
                    int64_t* strides) {
  std::fill_n(sizes, rank, 1);
  if (!tensor.defined()) return;
  const TensorImpl& fields = impl(tensor);
  const int64_t padding = rank - tensor.dim();
  TENON_ASSERT(padding >= 0);
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    const int64_t place = dim < pad_at ? dim : dim + padding;
    sizes[place] = fields.sizes[dim];
    strides[place] = fields.sizes[dim] == 1 ? 0 : fields.strides[dim];
  }
}

kernel::Image Each::image(const Tensor& tensor, int64_t spatial) {
  const bool unbatched = tensor.defined() && tensor.dim() == spatial + 1;
  return view<5>(unbatched ? tensor.unsqueeze(0) : tensor, /*pad_at=*/2);
}

void Each::for_each_range(IntArrayRef sizes, EachOptions options,
                          FunctionRef<void(const int64_t*, int64_t)> work) {
  const int64_t unit = product(sizes.slice(sizes.size() - options.serial_dims));
  parallel_for(product(sizes) / unit, grain_for(unit * options.cost),
               [&](int64_t begin, int64_t end) {
                 Shape at(sizes.size(), 0);
                 int64_t rest = begin * unit;
                 for (size_t dim = sizes.size(); dim-- > 0; rest /= sizes[dim])
                   at[dim] = rest % sizes[dim];
                 work(at.data(), (end - begin) * unit);
               });
}

void Each::launch(const char* name, const void* parameters, IntArrayRef sizes,
                  ArrayRef<int> variant) const {
  const int64_t count = product(sizes);
  const bool wide = kernel::needs_wide_index(std::max(reach_, count));
  SmallVector<kernel::Divider, 8> space{kernel::Divider::by(count)};  // As kernel::Space.
  for (const int64_t size : sizes) space.push_back(kernel::Divider::by(size));
  SmallVector<cuda::TemplateArgument, 8> arguments{name, dtype_};
  for (const int field : variant) arguments.push_back(field);
  cuda::launch(cuda::find_kernel("each", arguments, wide, name),
               {ceil_div(count, kernel::kEachThreads), kernel::kEachThreads},
               {parameters, space.data()});
}

std::array<int64_t, 5> site_space(const kernel::Image& image, bool channels_last, int width) {
  const auto [n, c, d, h, w] = image.sizes;
  if (channels_last) return {n, d, h, w, c / width};
  return {n, c, d, h, w};
}

int channel_width(std::initializer_list<kernel::Image> images) {
  for (const kernel::Image& image : images) {
    if (image.data == nullptr) continue;
    int64_t steps = image.sizes[1];
    for (const int dim : {0, 2, 3, 4}) steps |= image.strides[dim];
    if (image.strides[1] != 1 || steps % kChannelWidth != 0 || alignment_of(image.data, 16) < 16)
      return 1;
  }
  return kChannelWidth;
}

}  // namespace tenon::native
