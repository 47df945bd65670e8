#include "native/engines/sort.h"

#include "native/dispatch/tensor_spec.h"
#include "native/engines/each.h"
#include "native/portable/order.h"

namespace tenon::native {
namespace {

void sort_on_cpu(const Sorting& sorting, int64_t dim) {
  const auto& [self, descending, values, indices, ranks] = sorting;
  const auto [outer, length, inner] = around_dim(self, dim);
  const std::array<int64_t, 3> kept = around_dim(indices, dim);
  const int words = self.itemsize() == 8 || length > UINT32_MAX ? 2 : 1;
  const Tensor input = self.reshape({outer, length, inner});
  const Tensor items = indices.new_empty({outer * inner, length, words});
  Each each(self);
  const kernel::View<3> by_row = each.view<3>(items.view({outer, inner, length * words}));
  each.run(kernel::MakeItems{each.view<3>(input), by_row, descending}, {outer, inner, length},
           {.words = words});
  if (ranks.defined()) {
    select_items_cpu(items, ranks.contiguous());
  } else {
    sort_items_cpu(items, kept[1]);
  }

  const Tensor dense_values = contiguous_target(values);
  const Tensor dense_indices = contiguous_target(indices);
  each.set_dtype(bits_dtype(self.scalar_type()));
  each.run(kernel::ReadItems{each.view<3>(input), by_row,
                             each.view<3>(values.defined() ? dense_values.view(kept) : values),
                             each.view<3>(dense_indices.view(kept))},
           kept, {.words = words});
  if (values.defined()) values.copy_(dense_values);
  indices.copy_(dense_indices);
}

// A GPU sorts contiguous rows, so any other dimension is transposed on the way in and out.
void sort_on_gpu(const Sorting& sorting, int64_t dim) {
  const auto moved = [&](const Tensor& tensor) {
    return tensor.defined() ? with_a_dim(tensor).movedim(dim, -1) : tensor;
  };
  const auto as_rows = [](const Tensor& tensor) {
    return tensor.defined() ? tensor.contiguous().view({-1, tensor.size(-1)}) : tensor;
  };
  const Tensor values = moved(sorting.values), indices = moved(sorting.indices);
  const Tensor dense_values = contiguous_target(values), dense_indices = contiguous_target(indices);
  sort_rows_cuda({.input = as_rows(moved(sorting.input)),
                  .descending = sorting.descending,
                  .values = as_rows(dense_values),
                  .indices = as_rows(dense_indices),
                  .ranks = as_rows(moved(sorting.ranks))});
  if (values.defined()) values.copy_(dense_values);
  indices.copy_(dense_indices);
}

}  // namespace

void sort_along(const Sorting& sorting, int64_t dim) {
  if (sorting.input.is_cpu()) sort_on_cpu(sorting, dim);
  if (sorting.input.is_cuda()) sort_on_gpu(sorting, dim);
}

}  // namespace tenon::native
