// Histograms that return the edges of their bins, in any number of dimensions.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/histogram.h"

namespace tenon::native {
namespace {

using Edges = std::vector<Tensor>;
using Range = OptionalArrayRef<double>;

// Returns [points, coordinates].
Tensor points_of(const Tensor& self) {
  TENON_CHECK(self.dim() >= 2 && self.size(-1) > 0,
              "expected self to be points [..., D], got shape {}", self.sizes());
  return self.flatten(0, -2);
}

Edges even_edges(const Tensor& points, IntArrayRef bins, Range range) {
  const int64_t dims = points.size(1);
  TENON_CHECK(std::ssize(bins) == dims && (!range || std::ssize(*range) == 2 * dims),
              "expected a number of bins, and any pair of bounds, for each of {} dimensions", dims);
  Edges edges;
  for (int64_t dim = 0; dim < dims; ++dim) {
    TENON_CHECK(bins[dim] > 0 && bins[dim] < INT64_MAX, "expected positive bins, got {}",
                bins[dim]);
    double low = range ? (*range)[2 * dim] : 0, high = range ? (*range)[2 * dim + 1] : 1;
    if (!range && points.size(0) > 0 && !points.is_meta()) {
      const auto [least, most] = points.select(1, dim).aminmax();
      low = least.item<double>();
      high = most.item<double>();
    }
    TENON_CHECK(std::isfinite(high - low) && low <= high,
                "expected a finite range from its lower bound to its upper one, got {} and {}", low,
                high);
    const double margin = low == high ? 0.5 : 0;
    edges.push_back(tenon::linspace(low - margin, high + margin, bins[dim] + 1, points.options()));
  }
  return edges;
}

// A bin includes its lower edge, and the last one its upper edge too.
Tensor count(const Tensor& self, const Tensor& points, const Edges& edges, const Tensor& weight,
             IntArrayRef weight_shape, bool density) {
  TENON_CHECK(std::ssize(edges) == points.size(1),
              "expected edges for each of {} dimensions, got {}", points.size(1), edges.size());
  check_same_dtype("weight", weight, "self", self);
  if (weight.defined())
    check_shape("weight", with_a_dim(weight), weight_shape.empty() ? IntArrayRef(1) : weight_shape);
  // Each dimension gets one more bin at its start, for the points outside its range.
  Shape shape;
  Tensor cells;
  for (const Tensor& own : edges) {
    check_same_dtype("bins", own, "self", self);
    TENON_CHECK(own.dim() == 1 && own.numel() >= 2,
                "expected a vector of at least 2 edges, got shape {}", own.sizes());
    const Tensor coordinates = points.select(1, std::ssize(shape));
    const Tensor places =
        tenon::searchsorted(own, coordinates, /*out_int32=*/false, /*right=*/true);
    places.clamp_max_(own.numel() - 1).mul_(coordinates.ge(own[0]).mul_(coordinates.le(own[-1])));
    shape.push_back(own.numel());
    cells = cells.defined() ? places.add_(cells, shape.back()) : places;
  }
  const int64_t bins = checked_numel(shape);
  Tensor sums =
      cells.numel() == 0
          ? self.new_zeros(bins)
          : fill_histogram(
                {.values = cells,
                 .bins = bins,
                 .weights = weight.defined() ? widened(weight).contiguous().view(-1) : weight});
  sums = sums.view(shape);
  for (int64_t dim = 0; dim < sums.dim(); ++dim) sums = sums.slice(dim, 1);
  sums = self.new_empty(sums.sizes(), compute_dtype(self.scalar_type())).copy_(sums);
  if (density) sums.div_(sums.sum());
  for (int64_t dim = 0; density && dim < sums.dim(); ++dim)
    sums.movedim(dim, -1).div_(widened(edges[dim]).diff());
  return sums.to(self.scalar_type());
}

std::tuple<Tensor, Edges> with_edges(const Tensor& self, const Edges& edges, const Tensor& weight,
                                     bool density) {
  return {
      count(self, points_of(self), edges, weight, self.sizes().slice(0, self.dim() - 1), density),
      edges};
}

}  // namespace

std::tuple<Tensor, Tensor> histogram(const Tensor& self, const Tensor& bins, const Tensor& weight,
                                     bool density) {
  const Tensor edges = bins.clone(MemoryFormat::Contiguous);
  return {count(self, self.reshape({self.numel(), 1}), {edges}, weight, self.sizes(), density),
          edges};
}

std::tuple<Tensor, Tensor> histogram(const Tensor& self, int64_t bins, Range range,
                                     const Tensor& weight, bool density) {
  return native::histogram(self, even_edges(self.reshape({self.numel(), 1}), bins, range)[0],
                           weight, density);
}

std::tuple<Tensor, Edges> histogramdd(const Tensor& self, IntArrayRef bins, Range range,
                                      const Tensor& weight, bool density) {
  return with_edges(self, even_edges(points_of(self), bins, range), weight, density);
}

std::tuple<Tensor, Edges> histogramdd(const Tensor& self, int64_t bins, Range range,
                                      const Tensor& weight, bool density) {
  return with_edges(self, even_edges(points_of(self), Shape(self.size(-1), bins), range), weight,
                    density);
}

std::tuple<Tensor, Edges> histogramdd(const Tensor& self, TensorList bins, Range,
                                      const Tensor& weight, bool density) {
  Edges edges;
  for (const Tensor& own : bins) edges.push_back(own.clone(MemoryFormat::Contiguous));
  return with_edges(self, edges, weight, density);
}

}  // namespace tenon::native
