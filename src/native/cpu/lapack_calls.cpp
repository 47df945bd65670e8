#include "native/cpu/lapack_calls.h"

#include <tenon/context.h>

#include "core/backend.h"
#include "core/parallel.h"
#include "native/engines/loop.h"

namespace tenon::native::lapack {
namespace {

void run_on_host(ArrayRef<Batched> operands, FunctionRef<void(void* const*, Workspace&)> work) {
  std::vector<Tensor> copies;
  std::vector<Batched> on_host;
  copies.reserve(operands.size());
  for (const auto& [tensor, rank, is_written] : operands) {
    Tensor& copy = copies.emplace_back();
    // The copy keeps the gaps between the columns, since the caller has measured them.
    if (tensor.defined()) {
      const Tensor span =
          make_view(tensor, storage_bytes(tensor.sizes(), tensor.strides(), 0, 1), 1);
      impl(span).conjugated = false;
      copy = make_view(span.cpu(), tensor.sizes(), tensor.strides());
    }
    on_host.push_back({copy, rank, is_written});
  }
  for_each_matrix(on_host, work);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].is_written && copies[i].defined()) operands[i].tensor.copy_(copies[i]);
  }
}

}  // namespace

int narrow_size(int64_t size) {
  TENON_CHECK(size <= INT32_MAX, "expected sizes and workspaces below 2^31 for LAPACK, got {}",
              size);
  return static_cast<int>(size);
}

int leading_of(const Tensor& matrix) {
  return narrow_size(
      std::max<int64_t>({matrix.size(-1) > 1 ? matrix.stride(-1) : 1, matrix.size(-2), 1}));
}

void Workspace::run(FunctionRef<void()> work, int64_t least_reals, int64_t least_integers) {
  if (elements.size < 0) {
    work();
    const auto fit = [](Array& array, ScalarType dtype, int64_t least) {
      // A float32 may have rounded the size down.
      const double asked =
          read_scalar(array.data(), toRealValueType(dtype)).toDouble() * (1 + 0x1p-22);
      array.size = narrow_size(std::max({static_cast<int64_t>(asked), least, int64_t{1}}));
      array.words.resize(array.size * elementSize(dtype) / sizeof(array.words[0]) + 1);
    };
    fit(elements, dtype_, 1);
    fit(reals, toRealValueType(dtype_), least_reals);
    fit(integers, kInt, least_integers);
  }
  work();
  TENON_ASSERT(info >= 0);
}

void for_each_matrix(ArrayRef<Batched> operands, FunctionRef<void(void* const*, Workspace&)> work) {
  const Tensor& first = operands[0].tensor;
  if (first.is_meta() || first.numel() == 0) return;
  if (!first.is_cpu()) return run_on_host(operands, work);
  std::vector<Tensor> batches(operands.size());
  SmallVector<const Tensor*, 8> listed;
  for (const auto& [tensor, rank, is_written] : operands) {
    Tensor& batch = batches[listed.size()];
    if (tensor.defined())
      batch = make_view(tensor, tensor.sizes().slice(0, tensor.dim() - rank),
                        tensor.strides().slice(0, tensor.dim() - rank));
    listed.push_back(tensor.defined() ? &batch : nullptr);
  }
  const Loop loop(listed);
  note_backend(Backend::kLapack);
  const ThreadLimit limit;
  // Threads share whole matrices, unless those are few and large, which LAPACK then splits itself.
  const int64_t cost =
      first.numel() / loop.numel() * std::min(first.size(-1), first.size(-2)) + 1024;
  const bool is_few = cost > 1 << 24 && loop.numel() < get_num_threads();
  parallel_for(
      loop.numel(), is_few ? loop.numel() : grain_for(cost), [&](int64_t begin, int64_t end) {
        Workspace workspace(first.scalar_type());
        void* addresses[8] = {};
        for (int64_t index = begin; index < end; ++index) {
          for (int i = 0; i < std::ssize(listed); ++i) {
            if (listed[i] != nullptr)
              addresses[i] =
                  impl(batches[i]).data() + loop.offset(i, index) * batches[i].element_size();
          }
          work(addresses, workspace);
        }
      });
}

}  // namespace tenon::native::lapack
