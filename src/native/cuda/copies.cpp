// Gathers copies into launches of copies.cu, by the widest unit that each can move.
#include "native/cuda/copies.h"

#include "core/device_access.h"
#include "cuda/launch.h"
#include "native/engines/copies.h"
#include "native/engines/loop.h"

namespace tenon::native {
namespace {

using kernel::kVectorBytes;

class Batch {
 public:
  explicit Batch(int64_t unit_bytes) : unit_bytes_(unit_bytes) { copies_.count = 0; }

  // `rows` has its sizes in units, and gets its blocks here.
  void add(kernel::Copies::Rows rows) {
    if (copies_.count == kernel::kMostCopies) launch();
    rows.first_block = blocks_;
    blocks_ += static_cast<int>(ceil_div(rows.units, kernel::kCopyThreads * kernel::kCopyBatch));
    copies_.each[copies_.count++] = rows;
  }

  void launch() {
    if (copies_.count == 0) return;
    cuda::launch(cuda::find_kernel("copy_rows", {unit_bytes_}, /*wide_index=*/false),
                 {.blocks = blocks_, .threads = kernel::kCopyThreads}, {&copies_});
    copies_.count = blocks_ = 0;
  }

 private:
  int64_t unit_bytes_;
  int blocks_ = 0;
  kernel::Copies copies_;
};

// Returns false for a copy that the pointwise engine should run: one that casts, is not made of
// dense rows, or is large enough to repay a launch that is tuned for it.
bool try_add(const Copy& copy, Batch& vectors, Batch& elements, int64_t itemsize) {
  const auto& [target, source] = copy;
  if (source.scalar_type() != target.scalar_type() || source.device() != target.device() ||
      target.element_size() != itemsize)
    return false;
  const Loop loop({&target, &source});
  const bool has_dense_rows =
      loop.rank() <= 2 && (loop.numel() == 1 || (loop.stride(0, 0) == 1 && loop.stride(1, 0) == 1));
  if (!has_dense_rows || kernel::needs_wide_index(loop.reach())) return false;
  const auto pitch = [&](int operand) { return loop.rank() == 2 ? loop.stride(operand, 1) : 0; };
  const int64_t multiple = (loop.size(0) | pitch(0) | pitch(1)) * itemsize |
                           alignment_of(impl(target).data(), kVectorBytes) |
                           alignment_of(impl(source).data(), kVectorBytes);
  const bool is_vectorised = multiple % kVectorBytes == 0;
  if (!is_vectorised && loop.numel() > 1 << 20) return false;
  const int64_t per_unit = is_vectorised ? kVectorBytes / itemsize : 1;
  (is_vectorised ? vectors : elements)
      .add({.target = device_address(target),
            .source = device_address(source),
            .length = kernel::Divider::by(loop.size(0) / per_unit),
            .target_pitch = static_cast<int>(pitch(0) / per_unit),
            .source_pitch = static_cast<int>(pitch(1) / per_unit),
            .units = static_cast<int>(loop.numel() / per_unit),
            .first_block = 0});
  return true;
}

}  // namespace

void copy_all_cuda(ArrayRef<Copy> copies) {
  const DeviceGuard guard(copies[0].target.device());
  const int64_t itemsize = copies[0].target.element_size();
  Batch vectors(kVectorBytes), elements(itemsize);
  for (const Copy& copy : copies) {
    if (!try_add(copy, vectors, elements, itemsize)) copy.target.copy_(copy.source);
  }
  vectors.launch();
  elements.launch();
}

}  // namespace tenon::native
