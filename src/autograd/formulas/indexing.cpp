// Gradients of gathers and scatters.
#include "autograd/formulas/formulas.h"

namespace tenon::autograd {

Tensor scattered(const Tensor& values, int64_t dim, const Tensor& indices, IntArrayRef sizes) {
  return values.new_zeros(sizes).scatter_add_(dim, indices, values);
}

Tensor picked(const Tensor& images, const Tensor& indices, int64_t rank) {
  return images.flatten(-rank).gather(-1, indices.flatten(-rank)).reshape(indices.sizes());
}

Tensor gathered_broadcasting(const Tensor& self, int64_t dim, const Tensor& indices) {
  const Tensor model =
      tenon::take_along_dim(tenon::empty_like(self, kMeta), tenon::empty_like(indices, kMeta), dim);
  if (self.dim() == 0) return self.gather(0, indices);
  Shape shape(model.sizes());
  shape[wrap_dim(dim, self.dim())] = self.size(dim);
  const Tensor wrapped = tenon::where(indices < 0, indices + self.size(dim), indices);
  return self.expand(shape).gather(dim, wrapped.expand(model.sizes()));
}

Tensor index_like(const Tensor& index, const Tensor& source, int64_t dim) {
  if (source.dim() == 0) return index.to(kLong).reshape({});
  Shape shape(source.dim(), 1);
  shape[wrap_dim(dim, source.dim())] = index.numel();
  return index.to(kLong).reshape(shape).expand(source.sizes());
}

TensorPair scatter_reduce_gradients(const Tensor& grad, const Tensor& self, int64_t dim,
                                    const Tensor& index, const Tensor& src, std::string_view reduce,
                                    bool include_self, const Tensor& result) {
  if (index.numel() == 0) return {grad, tenon::zeros_like(src)};
  const Tensor terms = padded_to(src, index.sizes());
  const Tensor is_hit = tenon::zeros_like(self, kBool).scatter_(dim, index, true);
  const Tensor takes_part = include_self ? tenon::ones_like(is_hit) : is_hit.logical_not();
  // `total` sums something over the terms of each result, and `at_terms` hands it back to them.
  const auto total = [&](const Tensor& of_self, const Tensor& of_terms) {
    return only_where(takes_part, of_self.to(grad.scalar_type()))
        .scatter_add(dim, index, of_terms.to(grad.scalar_type()));
  };
  const auto at_terms = [&](const Tensor& values) { return values.gather(dim, index); };
  const auto finish = [&](const Tensor& of_self, const Tensor& of_terms) {
    return TensorPair(only_where(takes_part, of_self), padded_to(of_terms, src.sizes()));
  };
  if (reduce == "sum") return finish(grad, at_terms(grad));
  if (reduce == "mean") {
    const Tensor share = grad / total(tenon::ones_like(self), tenon::ones_like(terms));
    return finish(share, at_terms(share));
  }
  if (reduce != "prod") {
    const Tensor self_wins = self == result, terms_win = terms == at_terms(result);
    const Tensor share = grad / total(self_wins, terms_win);
    return finish(only_where(self_wins, share), only_where(terms_win, at_terms(share)));
  }
  // The zeros stay out of the product. One other zero is a factor, whose derivative is not 0.
  const auto nonzero = [](const Tensor& x) { return x.masked_fill(x == 0, 1); };
  const Tensor product =
      nonzero(self).scatter_reduce(dim, index, nonzero(terms), "prod", include_self);
  const Tensor zeros = total(self == 0, terms == 0);
  const Tensor sum = total(only_where(self == 0, self), only_where(terms == 0, terms));
  const auto others = [&](const Tensor& x, const Tensor& all, const Tensor& count,
                          const Tensor& of_zeros) {
    const Tensor other_zeros = count - (x == 0).to(count.scalar_type());
    const Tensor factor = only_where(other_zeros == 1, of_zeros - only_where(x == 0, x));
    return all / nonzero(x) * factor.masked_fill(other_zeros == 0, 1);
  };
  return finish(
      times(grad, others(self, product, zeros, sum)),
      times(at_terms(grad), others(terms, at_terms(product), at_terms(zeros), at_terms(sum))));
}

Tensor masked_select_gradient(const Tensor& grad, IntArrayRef sizes, const Tensor& mask) {
  Shape shape(sizes);
  broadcast_into(shape, mask.sizes());
  return grad.new_zeros(shape).masked_scatter(mask, grad);
}

Tensor looked_up_gradient(const Tensor& table, const Tensor& indices, int64_t padding,
                          bool by_frequency) {
  Tensor rows = table;
  if (by_frequency)
    rows = rows / indices.flatten().bincount({}, table.size(0)).clamp_min(1).unsqueeze(1);
  return except_where((indices == padding).unsqueeze(-1), tenon::embedding(rows, indices));
}

}  // namespace tenon::autograd
