// Sorting rows of items, each on one thread.
#include "native/engines/sort.h"

#include <algorithm>

#include "core/parallel.h"
#include "native/portable/order.h"

namespace tenon::native {
namespace {

template <int kWords>
void sort_rows(const Tensor& items, int64_t count) {
  using Item = kernel::Item<kWords>;
  const int64_t length = items.size(1);
  const auto precedes = [](const Item& a, const Item& b) { return kernel::precedes(a, b); };
  parallel_for(items.size(0), grain_for(32 * length), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      Item* first = static_cast<Item*>(items.data_ptr()) + row * length;
      std::nth_element(first, first + count, first + length, precedes);
      std::sort(first, first + count, precedes);
    }
  });
}

}  // namespace

Tensor sort_items_cpu(const Tensor& items, int64_t count) {
  (items.size(2) == 1 ? sort_rows<1> : sort_rows<2>)(items, count);
  return items;
}

}  // namespace tenon::native
