#include "native/engines/taps.h"

#include "native/dispatch/tensor_spec.h"
#include "native/engines/separable.h"

namespace tenon::native {
namespace {

using kernel::Tap, kernel::TapSpan;
using Counts = std::array<TapCounts, 3>;

constexpr int64_t kMostTabulated = 1 << 20;
// With more taps for each output, a pass for each dimension saves more than its memory costs.
constexpr int64_t kMostTapsInOnePass = 32;

// Filters images [N, C, D, H, W] along all the dimensions that have counts. `out` is the part of
// the result that starts at `firsts`.
void run_pass(const Tensor& input, const Counts& counts, Tabulate tabulate, const Tensor& out,
              std::array<int64_t, 3> firsts = {}) {
  int64_t slots = 0, positions = 0;
  for (int dim = 0; dim < 3; ++dim) {
    const int64_t count = out.size(2 + dim), half = count / 2;
    if (counts[dim].usual == 0) continue;
    if (count > 1 && count * counts[dim].most > kMostTabulated) {
      run_pass(input, counts, tabulate, out.narrow(2 + dim, 0, half), firsts);
      firsts[dim] += half;
      return run_pass(input, counts, tabulate, out.narrow(2 + dim, half, count - half), firsts);
    }
    slots += count * (1 + counts[dim].most) + 2 * counts[dim].most_at_ends;
    positions = std::max(positions, count);
  }

  const ScalarType compute = compute_dtype(out.scalar_type());
  const ScalarType dtype = input.scalar_type() == compute ? out.scalar_type() : input.scalar_type();
  static_assert(sizeof(Tap<float>) == sizeof(TapSpan) && sizeof(Tap<double>) == sizeof(TapSpan));
  const Tensor memory = out.new_empty({slots, int64_t{sizeof(TapSpan)}}, kByte);
  Each each(out.device(), compute);
  kernel::ApplyTaps work{each.view<5>(input), each.view<5>(out), {}, false};
  kernel::Tabulation tabulation{};
  auto* next = static_cast<TapSpan*>(each.address(memory));
  for (int dim = 0; dim < 3; ++dim) {
    const auto [usual, most, most_at_ends] = counts[dim];
    if (usual == 0) continue;
    const int64_t count = out.size(2 + dim);
    work.tables[dim] =
        tabulation.tables[dim] = {next, next + count, firsts[dim], count, most, most_at_ends};
    next += count * (1 + most) + 2 * most_at_ends;
    each.cover(2 * (firsts[dim] + count + input.size(2 + dim)));
  }
  tabulate(each, tabulation, positions);

  work.channels_last = is_channels_last(work.out);
  each.set_dtype(dtype);
  if (out.is_cpu())
    return each.run(work, site_space(work.out, work.channels_last), kernel::ApplyTaps::kVariants[0],
                    {.cost = 64});
  const int width = channel_width({work.input, work.out}),
            planes = planes_for(out, work.out, width);
  kernel::Image groups = work.out;
  groups.sizes[1] = ceil_div(groups.sizes[1], planes);
  each.run_on_gpu(work, site_space(groups, work.channels_last, width),
                  {.width = width,
                   .planes = planes,
                   .widened_input = input.scalar_type() != dtype ? 1 : 0,
                   .widened_out = out.scalar_type() != dtype ? 1 : 0});
}

// Views planes [N, C, 1, H, W] as [N, W, C, H, 1]. A pass along H can then take its dense rows in
// vectors, as if they were channels.
Tensor with_rows_as_channels(const Tensor& planes) { return planes.permute({0, 4, 1, 3, 2}); }

void filter_volumes(const Tensor& input, Counts counts, Tabulate tabulate, const Tensor& out) {
  int64_t taps = 1;
  int first = 0, filtered = 0;
  for (int dim = 2; dim >= 0; --dim) {
    if (counts[dim].usual == 0) continue;
    taps *= counts[dim].usual;
    first = dim;
    ++filtered;
  }
  if (filtered < 2 || taps <= kMostTapsInOnePass) return run_pass(input, counts, tabulate, out);
  // The slowest dimension goes first, since its loads coalesce best.
  Shape shape(input.sizes());
  shape[2 + first] = out.size(2 + first);
  const Tensor between = out.new_empty(shape, out.options()
                                                  .dtype(compute_dtype(out.scalar_type()))
                                                  .memory_format(out.suggest_memory_format()));
  Counts alone;
  std::swap(alone[first], counts[first]);
  if (first == 1 && input.size(2) == 1 && input.stride(4) == 1 && between.stride(4) == 1) {
    run_pass(with_rows_as_channels(input), alone, tabulate, with_rows_as_channels(between));
  } else {
    run_pass(input, alone, tabulate, between);
  }
  filter_volumes(between, counts, tabulate, out);
}

}  // namespace

int planes_for(const Tensor& out, const kernel::Image& image, int width) {
  // Few outputs need all the threads that they can have.
  if (!out.is_cuda() || width > 1 || out.numel() < 1 << 18) return 1;
  if (image.sizes[1] <= 4) return static_cast<int>(image.sizes[1]);
  return is_channels_last(image) ? 1 : 8;
}

void apply_taps(const Tensor& input, int64_t spatial, const Counts& counts, Tabulate tabulate,
                const Tensor& out) {
  if (out.numel() == 0 || out.is_meta()) return;
  if (input.numel() == 0) return void(out.zero_());
  if (out.is_cpu() && is_16_bit_float(out.scalar_type())) {
    const Tensor wide = out.new_empty(out.sizes(), kFloat);
    apply_taps(widened(input), spatial, counts, tabulate, wide);
    return void(out.copy_(wide));
  }
  filter_volumes(as_volumes(input, spatial), counts, tabulate, as_volumes(out, spatial));
}

}  // namespace tenon::native
