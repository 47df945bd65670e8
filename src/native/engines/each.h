// Running a portable kernel, on either device, once for each index of a space.
//
// A portable kernel is a struct in portable/ whose fields are its parameters, with a member
// `template <class T> void run(const index_t* at) const`. The host compiler builds it for the CPU,
// and NVRTC builds the same text for a GPU.
//
// A kernel may also be specialised at compile time. It then has a type `Variant`, which is a struct
// of ints or an enum based on int, and `run` takes a variant as its second template argument. The
// array `kVariants` lists those that are compiled for the CPU. NVRTC compiles any variant on
// demand.
#pragma once

#include "core/parallel.h"
#include "cuda/runtime.h"
#include "native/portable/base.h"

namespace tenon::native {

using kernel::kChannelWidth;

template <class Kernel>
concept HasVariants = requires {
  typename Kernel::Variant;
};

/// Returns a variant's fields in order, which is how NVRTC and the kernel cache receive it.
template <class Variant>
constexpr auto fields_of(Variant variant) {
  static_assert(alignof(Variant) == alignof(int));
  return std::bit_cast<std::array<int, sizeof(Variant) / sizeof(int)>>(variant);
}

struct EachOptions {
  int64_t cost = 8;     ///< One index takes this many simple operations, which decides on threads.
  int serial_dims = 0;  ///< This many last dimensions stay in order on one CPU thread.
};

/// Describes one kernel's tensors, then runs it.
class Each {
 public:
  Each(Device device, ScalarType dtype) : device_(device), dtype_(dtype), guard_(device) {}
  explicit Each(const Tensor& like) : Each(like.device(), like.scalar_type()) {}

  void set_dtype(ScalarType dtype) { dtype_ = dtype; }

  /// Returns the address of a tensor's first element, or null if it is undefined.
  void* address(const Tensor& tensor);

  /// Says that the kernel's index arithmetic reaches this far, beyond what its tensors imply.
  void cover(int64_t reach) { reach_ = std::max(reach_, reach); }

  /// Whether the tensors described so far need 64-bit indices in a kernel with a launch of its own.
  bool needs_wide_index() const { return kernel::needs_wide_index(reach_); }

  /// Returns the size of a last dimension whose indices run together, and can wait for each other
  /// with kernel::synchronize_team().
  int64_t team() const { return device_.is_cuda() ? kernel::kEachThreads : 1; }

  /// Returns the size of a last dimension whose indices are the lanes of a warp, which can call
  /// kernel::sum_over_lanes().
  int64_t lanes() const { return device_.is_cuda() ? kernel::kWarpSize : 1; }

  /// Describes a tensor of at most kRank dimensions, with dimensions of size 1 inserted at
  /// `pad_at`.
  template <int kRank>
  kernel::View<kRank> view(const Tensor& tensor, int64_t pad_at = 0) {
    kernel::View<kRank> result{address(tensor), {}, {}};
    describe(tensor, kRank, pad_at, result.sizes, result.strides);
    return result;
  }

  /// Describes as [N, C, D, H, W] a tensor with `spatial` last dimensions, with or without a batch.
  kernel::Image image(const Tensor& tensor, int64_t spatial);

  template <class Kernel>
  using Sizes = std::array<int64_t, Kernel::kRank>;

  /// Runs a kernel that has no variants.
  template <class Kernel>
  requires(!HasVariants<Kernel>) void run(const Kernel& work, const Sizes<Kernel>& sizes,
                                          EachOptions options = {}) const {
    if (is_idle(sizes)) return;
    check_dtype(Kernel::kDtypes);
    if (device_.is_cuda()) return launch(Kernel::kName, &work, sizes, {});
    visit_dtype<Kernel::kDtypes>(dtype_, [&]<class T>(T) { run_on_cpu<T>(work, sizes, options); });
  }

  /// Runs one of a kernel's kVariants.
  template <class Kernel>
  void run(const Kernel& work, const Sizes<Kernel>& sizes, typename Kernel::Variant variant,
           EachOptions options = {}) const {
    if (is_idle(sizes)) return;
    check_dtype(Kernel::kDtypes);
    if (device_.is_cuda()) return run_on_gpu(work, sizes, variant);
    visit_dtype<Kernel::kDtypes>(
        dtype_, [&]<class T>(T) { select_on_cpu<T, 0>(work, sizes, variant, options); });
  }

  /// Runs any variant of a kernel that is not compiled for the CPU. No size may be 0.
  template <class Kernel>
  void run_on_gpu(const Kernel& work, const Sizes<Kernel>& sizes,
                  typename Kernel::Variant variant) const {
    launch(Kernel::kName, &work, sizes, fields_of(variant));
  }

 private:
  bool is_idle(IntArrayRef sizes) const { return product(sizes) == 0 || device_.is_meta(); }

  /// NVRTC compiles a kernel for any of the usual dtypes, but it must opt in to the others.
  void check_dtype(DtypeSet listed) const {
    if (!contains(listed | kAllDtypes, dtype_)) throw_unexpected_dtype(listed, dtype_);
  }

  /// Finds `variant` among the kernel's kVariants from kIndex on, and runs it.
  template <class T, size_t kIndex, class Kernel>
  static void select_on_cpu(const Kernel& work, IntArrayRef sizes, typename Kernel::Variant variant,
                            EachOptions options) {
    constexpr auto kCandidate = Kernel::kVariants[kIndex];
    const bool found = fields_of(variant) == fields_of(kCandidate);
    if constexpr (kIndex + 1 < std::size(Kernel::kVariants)) {
      if (!found) return select_on_cpu<T, kIndex + 1>(work, sizes, variant, options);
    }
    TENON_ASSERT(found);
    run_on_cpu<T, kCandidate>(work, sizes, options);
  }

  /// kVariant is empty for a kernel without variants.
  template <class T, auto... kVariant, class Kernel>
  static void run_on_cpu(const Kernel& work, IntArrayRef sizes, EachOptions options) {
    for_each_range(sizes, options, [&](const int64_t* first, int64_t count) {
      const Kernel local = work;  // The compiler then knows that no store changes a parameter.
      int64_t at[Kernel::kRank];
      std::copy_n(first, Kernel::kRank, at);
      constexpr int kLast = Kernel::kRank - 1;
      while (true) {
        const int64_t run = std::min(count, sizes[kLast] - at[kLast]);
        for (int64_t i = 0; i < run; ++i, ++at[kLast]) local.template run<T, kVariant...>(at);
        if ((count -= run) == 0) return;
        at[kLast] = 0;
        for (int dim = kLast; dim-- > 0 && ++at[dim] == sizes[dim];) at[dim] = 0;
      }
    });
  }

  /// Calls `work(first, count)`, in parallel, for ranges of consecutive indices.
  static void for_each_range(IntArrayRef sizes, EachOptions options,
                             FunctionRef<void(const int64_t*, int64_t)> work);
  static void describe(const Tensor& tensor, int64_t rank, int64_t pad_at, int64_t* sizes,
                       int64_t* strides);
  void launch(const char* name, const void* parameters, IntArrayRef sizes,
              ArrayRef<int> variant) const;

  Device device_;
  ScalarType dtype_;
  DeviceGuard guard_;
  int64_t reach_ = 0;  // This is the largest offset into any tensor.
};

/// Returns the space of an image's sites in its order in memory, for kernel::site_of(). With
/// `width` above 1, a site has that many channels.
std::array<int64_t, 5> site_space(const kernel::Image& image, bool channels_last, int width = 1);

/// Whether the channels are an image's fastest dimension.
inline bool is_channels_last(const kernel::Image& image) {
  return image.sizes[1] > 1 && image.strides[1] == 1;
}

/// Returns kChannelWidth if all these images have dense channels in aligned groups of so many, and
/// otherwise 1.
int channel_width(std::initializer_list<kernel::Image> images);

/// Returns the integer dtype that moves elements of a size, or of a dtype, unchanged.
constexpr ScalarType bits_dtype(int64_t bytes) {
  static_assert(for_every_dtype(
                    [](const DtypeInfo& row) { return row.size <= 8 || isComplexType(row.dtype); }),
                "the kernels that move or transpose elements handle 8 bytes at most");
  switch (bytes) {
    case 1: return kByte;
    case 2: return kShort;
    case 4: return kInt;
    case 8: return kLong;
    default: fail_internally("no integer dtype has {} bytes", bytes);
  }
}
constexpr ScalarType bits_dtype(ScalarType dtype) {
  return bits_dtype(static_cast<int64_t>(elementSize(dtype)));
}

}  // namespace tenon::native
