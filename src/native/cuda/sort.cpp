// Chooses between the kernels that sort and select. Short rows go through a sorting network, after
// selections if few elements are kept. Long rows are sorted by radix.
#include "native/cuda/sort.h"

#include <tenon/functions.h>

#include "cuda/launch.h"
#include "cuda/runtime.h"
#include "native/engines/scan.h"
#include "native/engines/sort.h"

namespace tenon::native {
namespace {

using kernel::Divider, kernel::kDigits, kernel::kNetworkItems;

// A network sorts a row of this length as fast as a selection finds its smallest elements.
constexpr int64_t kShortestSelection = 256;

int64_t* indices_in(const Tensor& tensor) { return static_cast<int64_t*>(device_address(tensor)); }

class RowSorter {
 public:
  explicit RowSorter(const Sorting& sorting)
      : sorting_(sorting),
        dtype_(sorting.input.scalar_type()),
        itemsize_(static_cast<int>(elementSize(dtype_))),
        is_wide_(kernel::needs_wide_index(sorting.input.numel())),
        sort_{.input = device_address(sorting.input),
              .values = device_address(sorting.values),
              .indices = indices_in(sorting.indices),
              .rows = sorting.input.size(0),
              .length = sorting.input.size(1),
              .keep = sorting.indices.size(1),
              .descending = sorting.descending} {}

  void run() const {
    if (sorting_.ranks.defined()) return select_by_rank();
    if (sort_.keep > longest_run()) return sort_by_radix();
    Tensor candidates;
    for (int64_t count = sort_.length;
         count > longest_run() || count > std::max(2 * kShortestSelection, 4 * sort_.keep);
         count = candidates.size(1))
      candidates = select(candidates, parts_for(count));
    sort_short(candidates);
  }

 private:
  int index_bytes() const { return is_wide_ ? 8 : 4; }
  // A short index lets an item of a 16-bit element fit in one word.
  int network_index_bytes() const {
    return itemsize_ <= 2 && sort_.length < 1 << 16 ? 2 : index_bytes();
  }
  int item_bytes() const { return kernel::item_bytes(itemsize_, network_index_bytes()); }
  int64_t longest_run() const { return item_bytes() > 8 ? 2048 : 4096; }

  // Parts let a few long rows fill the GPU. Each part must be much longer than what it keeps.
  int64_t parts_for(int64_t count) const {
    const int64_t filling = ceil_div(8 * cuda::properties().multiprocessors, sort_.rows);
    return std::clamp<int64_t>(count / std::max<int64_t>(8 * sort_.keep, 4096), 1, filling);
  }

  kernel::SortStep step_over(const Tensor& candidates) const {
    return {.sort = sort_,
            .candidates = indices_in(candidates),
            .count = candidates.defined() ? candidates.size(1) : sort_.length,
            .ranks = indices_in(sorting_.ranks),
            .run_bits = 0,
            .parts = Divider::by(1),
            .chosen = nullptr};
  }

  void sort_short(const Tensor& candidates) const {
    kernel::SortStep step = step_over(candidates);
    step.run_bits = static_cast<int>(std::bit_width<uint64_t>(step.count - 1));
    const int threads = std::max(128, (1 << step.run_bits) / kNetworkItems);
    cuda::launch(cuda::find_kernel("sort_short", {dtype_, network_index_bytes()}, is_wide_),
                 {.blocks = ceil_div(sort_.rows, threads * kNetworkItems >> step.run_bits),
                  .threads = threads,
                  .shared_bytes = threads * (kNetworkItems + 1) * item_bytes()},
                 {&step});
  }

  // Returns the indices of each part's smallest elements, or with ranks writes the results.
  Tensor select(const Tensor& candidates, int64_t parts) const {
    Tensor chosen = sorting_.indices.new_empty({sort_.rows, parts * sort_.keep});
    kernel::SortStep step = step_over(candidates);
    step.parts = Divider::by(parts);
    step.chosen = indices_in(chosen);
    const int threads = step.count / parts > 16384 ? 1024 : kDigits;
    cuda::launch(cuda::find_kernel("select_smallest", {dtype_, threads}, is_wide_),
                 {.blocks = sort_.rows * parts, .threads = threads}, {&step});
    return chosen;
  }

  void select_by_rank() const {
    if (sort_.length <= kShortestSelection) return sort_short({});
    // One block selects in each row, so sorting is faster for a few very long rows.
    if (sort_.length <= 1 << 17 || sort_.rows >= 16) return void(select({}, 1));
    const Tensor order = sorting_.input.argsort(/*stable=*/true, 1, sorting_.descending);
    tenon::gather_out(sorting_.indices, order, 1, sorting_.ranks);
    tenon::gather_out(sorting_.values, sorting_.input, 1, sorting_.indices);
  }

  void sort_by_radix() const {
    const Tensor& input = sorting_.input;
    const int64_t tiles =
        ceil_div(sort_.length, kDigits * kernel::radix_items(itemsize_, index_bytes()));
    const ScalarType index_dtype = is_wide_ ? kLong : kInt;
    const Tensor counts = input.new_empty({sort_.rows, kDigits * tiles}, index_dtype);
    kernel::RadixPass pass{.sort = sort_,
                           .extremes = {},
                           .keys = {},
                           .origins = {},
                           .counts = device_address(counts),
                           .tiles = Divider::by(tiles),
                           .byte = 0};
    // The first pass reads no buffer, and the last writes none.
    std::vector<Tensor> buffers;
    for (int byte = 1; byte < std::min(itemsize_, 3); ++byte) {
      pass.keys[byte % 2] = device_address(
          buffers.emplace_back(input.new_empty(input.sizes(), itemsize_ == 8 ? kLong : kInt)));
      pass.origins[byte % 2] =
          device_address(buffers.emplace_back(input.new_empty(input.sizes(), index_dtype)));
    }
    // Wide integers seldom use all their bytes.
    Tensor low, high;
    if (!input.is_floating_point() && itemsize_ >= 4) std::tie(low, high) = input.aminmax();
    pass.extremes[0] = device_address(low);
    pass.extremes[1] = device_address(high);
    const cuda::Grid grid{.blocks = sort_.rows * tiles, .threads = kDigits};
    for (; pass.byte < itemsize_; ++pass.byte) {
      cuda::launch(cuda::find_kernel("count_digits", {dtype_}, is_wide_), grid, {&pass});
      if (tiles > kernel::kFewTiles) scan(kernel::kScanSum, counts, 1, {counts});
      cuda::launch(cuda::find_kernel("move_by_digit", {dtype_}, is_wide_), grid, {&pass});
    }
  }

  const Sorting& sorting_;
  ScalarType dtype_;
  int itemsize_;
  bool is_wide_;
  kernel::SortRows sort_;
};

}  // namespace

void sort_rows_cuda(const Sorting& sorting) {
  const DeviceGuard guard(sorting.input.device());
  RowSorter(sorting).run();
}

}  // namespace tenon::native
