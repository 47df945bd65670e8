// Launches the passes of the stream compaction in compaction.cu.
#include "native/cuda/compaction.h"

#include "cuda/launch.h"
#include "native/engines/assertions.h"
#include "native/engines/compaction.h"
#include "native/engines/each.h"
#include "native/engines/scan.h"

namespace tenon::native {
namespace {

using kernel::kCompactThreads, kernel::kVectorBytes;
static_assert(kernel::Compaction::kMostDims >= kMaxRank);

// Counts the true flags of each tile when it is constructed.
class Compactor {
 public:
  explicit Compactor(const Tensor& flags)
      : guard_(flags.device()),
        flags_(alignment_of(impl(flags).data(), kVectorBytes) == kVectorBytes ? flags
                                                                              : flags.clone()),
        ends_(flags.new_empty(ceil_div(flags.numel(), kernel::kCompactTile), kLong)),
        is_wide_(kernel::needs_wide_index(flags.numel())) {
    problem_.flags = {.data = static_cast<const uint8_t*>(device_address(flags_)),
                      .count = flags.numel(),
                      .ends = static_cast<int64_t*>(device_address(ends_))};
    problem_.rank = static_cast<int>(flags.dim());
    std::ranges::transform(flags.sizes(), problem_.sizes, kernel::Divider::by);
    cuda::launch(cuda::find_kernel("count_flags", {kCompactThreads}, is_wide_), grid(),
                 {&problem_.flags});
    if (ends_.numel() > 1) scan(kernel::kScanSum, ends_, 0, {ends_});
  }

  int64_t wait_for_count() const { return ends_[-1].item<int64_t>(); }

  void run(kernel::CompactMode mode, const Tensor& spread, const Tensor& packed,
           const kernel::FaultReporter& faults = {}) {
    problem_.spread = device_address(spread);
    problem_.packed = device_address(packed);
    problem_.packed_count = packed.size(-1);
    problem_.faults = faults;
    cuda::launch(
        cuda::find_kernel("compact", {int{mode}, bits_dtype(packed.scalar_type())}, is_wide_),
        grid(), {&problem_});
  }

 private:
  cuda::Grid grid() const { return {.blocks = ends_.numel(), .threads = kCompactThreads}; }

  DeviceGuard guard_;
  Tensor flags_, ends_;
  bool is_wide_;
  kernel::Compaction problem_{};
};

}  // namespace

Tensor true_coordinates_cuda(const Tensor& flags) {
  Compactor compactor(flags);
  Tensor out = flags.new_empty({flags.dim(), compactor.wait_for_count()}, kLong);
  compactor.run(kernel::kWriteCoordinates, {}, out);
  return out;
}

void write_true_coordinates_cuda(const Tensor& flags, const Tensor& out) {
  Compactor(flags).run(kernel::kWriteCoordinates, {}, out);
}

Tensor compress_cuda(const Tensor& values, const Tensor& flags) {
  Compactor compactor(flags);
  Tensor out = values.new_empty(compactor.wait_for_count());
  compactor.run(kernel::kCompress, values, out);
  return out;
}

void expand_cuda(const Tensor& source, const Tensor& flags, const Tensor& out, const char* name,
                 const char* message) {
  Compactor compactor(flags);
  compactor.run(kernel::kExpand, out, source, fault_reporter(out.device(), name, message));
}

}  // namespace tenon::native
