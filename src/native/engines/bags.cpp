#include "native/engines/bags.h"

#include <tenon/functions.h>

#include "native/engines/assertions.h"
#include "native/engines/each.h"
#include "native/engines/gather_scatter.h"

namespace tenon::native {
namespace {

constexpr const char* kName = "embedding_bag";

bool has_vectors(const Tensor& matrix, int64_t width) {
  return matrix.stride(1) == 1 && (matrix.size(1) | matrix.stride(0)) % width == 0 &&
         alignment_of(impl(matrix).data(), kernel::kVectorBytes) == kernel::kVectorBytes;
}

}  // namespace

void reduce_bags(const Bags& bags) {
  const Tensor& table = bags.table;
  if (table.is_cpu()) {
    check_index_range(bags.indices, table.size(0), /*wraps=*/false);
    Bags wide = bags;
    if (is_16_bit_float(table.scalar_type())) wide.out = tenon::empty_like(bags.out, kFloat);
    reduce_bags_cpu(wide);
    bags.out.copy_(wide.out);
    return;
  }
  // The first thread of a bag counts it, so a table without columns gets one.
  if (table.size(1) == 0) {
    Bags counting = bags;
    counting.mode = BagMode::kSum;
    counting.table = table.new_zeros({table.size(0), 1});
    counting.out = table.new_empty({bags.out.size(0), 1});
    return reduce_bags(counting);
  }
  Each each(table);
  const kernel::ReduceBags work{
      {each.view<1>(bags.offsets), bags.indices.numel()},
      each.view<2>(table),
      each.view<2>(bags.out),
      each.view<2>(bags.max_indices),
      each.view<1>(bags.weights),
      each.view<1>(bags.sizes),
      describe_indices(each, kName, bags.indices, table.size(0), table.stride(0), /*wraps=*/false),
      bags.padding_index};
  const auto full = static_cast<int>(kernel::kVectorBytes / table.element_size());
  const int width = has_vectors(table, full) ? full : 1;
  if (bags.out.numel() > 0 && table.is_cuda())
    each.run_on_gpu(work, {bags.out.size(0), table.size(1) / width},
                    {.width = width, .mode = static_cast<int>(bags.mode)});
}

Tensor number_bags(const Tensor& offsets, int64_t count) {
  constexpr const char* kMessage = "expected offsets that start at 0 and grow within indices";
  if (offsets.numel() == 0) return offsets.new_zeros(count);
  if (offsets.is_cpu()) {
    const IntArrayRef starts(offsets.data_ptr<int64_t>(), offsets.numel());
    TENON_CHECK(starts[0] == 0 && starts.back() <= count && std::ranges::is_sorted(starts),
                kMessage);
  }
  Tensor bags = offsets.new_empty(count);
  Each each(bags);
  const int64_t sharers = offsets.is_cuda() ? count / offsets.numel() + 1 : 1;
  each.run(kernel::NumberBags{{each.view<1>(offsets), count},
                              each.view<1>(bags),
                              sharers,
                              fault_reporter(bags.device(), kName, kMessage)},
           {offsets.numel(), sharers}, {.cost = count / offsets.numel() + 8});
  return bags;
}

Tensor dot_with_bags(const Tensor& table, const Tensor& indices, const Tensor& grad,
                     const Tensor& bag_of, int64_t padding_index) {
  const Tensor entries = table.stride(1) == 1 ? table : table.contiguous(),
               rows = grad.contiguous();
  Tensor out = grad.new_empty(indices.numel());
  Each each(out);
  const kernel::BagDots work{
      each.view<2>(entries),
      each.view<2>(rows),
      each.view<1>(out),
      describe_indices(each, kName, indices, entries.size(0), entries.stride(0), /*wraps=*/false),
      describe_indices(each, kName, bag_of, rows.size(0) + 1, rows.size(1), /*wraps=*/false),
      padding_index};
  const auto allows = [&](int width) {
    return has_vectors(entries, width) && has_vectors(rows, width);
  };
  const int width = out.is_cpu() && allows(16) ? 16 : allows(4) ? 4 : 1;
  each.run(work, {out.numel(), each.lanes()}, {.width = width}, {.cost = rows.size(1) + 8});
  return out;
}

}  // namespace tenon::native
