// Runs the filters of portable/taps.h, which serve a GPU, and the cases that separable.h leaves on
// the CPU.
#pragma once

#include "native/engines/each.h"
#include "native/portable/taps.h"

namespace tenon::native {

/// Says how many taps the positions along one dimension have. The default is for a dimension that
/// stays as it is.
struct TapCounts {
  int64_t usual = 0;
  int64_t most = 0;  ///< This bounds the count, except at the first and the last position.
  int64_t most_at_ends = 0;
};

using Tabulate = FunctionRef<void(const Each&, const kernel::Tabulation&, int64_t positions)>;
void apply_taps(const Tensor& input, int64_t spatial, const std::array<TapCounts, 3>& counts,
                Tabulate tabulate, const Tensor& out);

/// Filters a floating image with `spatial` last dimensions into `out`. `Rule` is the kernel that
/// tabulates the taps, and its counts(dim) returns their usual number and the two bounds.
template <class Rule>
void apply_taps(const Tensor& input, int64_t spatial, Rule rule, const Tensor& out) {
  std::array<TapCounts, 3> counts;
  for (auto dim = static_cast<int>(3 - spatial); dim < 3; ++dim) {
    const kernel::Pack<int64_t, 3> own = rule.counts(dim);
    counts[dim] = {own.at[0], own.at[1], own.at[2]};
  }
  apply_taps(
      input, spatial, counts,
      [&](const Each& each, const kernel::Tabulation& tables, int64_t positions) {
        static_cast<kernel::Tabulation&>(rule) = tables;
        each.run(rule, {3, positions}, {.cost = 128});
      },
      out);
}

/// Returns how many vectors of channels a thread should take, when it computes their places once.
int planes_for(const Tensor& out, const kernel::Image& image, int width);

}  // namespace tenon::native
