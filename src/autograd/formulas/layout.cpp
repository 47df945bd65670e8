// Gradients of views and of rearranging operators.
#include "autograd/formulas/formulas.h"
#include "autograd/shared_memory.h"

namespace tenon::autograd {

Shape negated(IntArrayRef numbers) {
  Shape result;
  for (const int64_t number : numbers) result.push_back(-number);
  return result;
}

Shape with_leading_ones(IntArrayRef numbers, int64_t count) {
  Shape result(std::max<int64_t>(count - std::ssize(numbers), 0), 1);
  result.append(numbers);
  return result;
}

Shape after(int64_t first, IntArrayRef numbers) {
  Shape result{first};
  result.append(numbers);
  return result;
}

Shape numbers_of(const Tensor& integers) {
  TENON_CHECK(isIntegralType(integers.scalar_type(), /*include_bool=*/false),
              "expected a tensor of integers, got {}", integers.scalar_type());
  const Tensor on_host = integers.to(kCPU, kLong).contiguous();
  return IntArrayRef(on_host.data_ptr<int64_t>(), on_host.numel());
}

Tensor per_channel(const Tensor& vector, int64_t rank) {
  if (!vector.defined()) return vector;
  Shape shape(std::max<int64_t>(rank - 1, 1), 1);
  shape[0] = vector.numel();
  return vector.reshape(shape);
}

Tensor unpermuted(const Tensor& grad, IntArrayRef dims) {
  Shape inverse(dims);
  for (int64_t i = 0; i < grad.dim(); ++i) inverse[wrap_dim(dims[i], grad.dim())] = i;
  return grad.permute(inverse);
}

Tensor into_zeros(const Tensor& values, IntArrayRef sizes,
                  FunctionRef<Tensor(const Tensor&)> part) {
  Tensor all = values.new_zeros(sizes);
  part(all).copy_(values);
  return all;
}

Tensor padded_to(const Tensor& values, IntArrayRef sizes) {
  if (values.numel() == 0) return values.new_zeros(sizes);
  const Tensor given =
      values.dim() == std::ssize(sizes) ? values : values.reshape(Shape(sizes.size(), 1));
  Shape amounts;
  for (int64_t dim = given.dim(); dim-- > 0;) amounts.append({0, sizes[dim] - given.size(dim)});
  return given.sizes() == sizes ? given : tenon::constant_pad_nd(given, amounts);
}

Tensor by_parts(const Tensor& values, FunctionRef<Tensor(const Tensor&)> function) {
  if (!values.is_complex()) return function(values);
  return tenon::complex(function(tenon::real(values)), function(tenon::imag(values)));
}

Tensor padded(const Tensor& self, IntArrayRef amounts, std::string_view mode,
              std::optional<double> value) {
  if (mode == "constant") return tenon::constant_pad_nd(self, amounts, value.value_or(0));
  tenon::pad(tenon::empty_like(self, kMeta), amounts, mode, value);  // This checks the arguments.
  const size_t rank = amounts.size() / 2;
  if (mode != "circular") {
    using Pad = Tensor (*)(const Tensor&, IntArrayRef);
    constexpr Pad kPads[2][3] = {
        {tenon::reflection_pad1d, tenon::reflection_pad2d, tenon::reflection_pad3d},
        {tenon::replication_pad1d, tenon::replication_pad2d, tenon::replication_pad3d}};
    return kPads[mode == "reflect" ? 0 : 1][rank - 1](self, amounts);
  }
  Tensor result = self;
  for (int64_t i = 0; i < static_cast<int64_t>(rank); ++i) {
    const Tensor places =
        tenon::arange(self.size(-1 - i), self.options().dtype(kLong)).unsqueeze(0);
    result = result.index_select(-1 - i, tenon::pad(places, amounts.slice(2 * i, 2), mode)[0]);
  }
  return result;
}

Tensor as_strided_gradient(const Tensor& grad, const Metadata& input, IntArrayRef sizes,
                           IntArrayRef strides, std::optional<int64_t> offset) {
  if (grad.numel() == 0 || input.numel() == 0) return grad.new_zeros(input.sizes());
  const Metadata view =
      input.with_geometry(sizes, strides, offset.value_or(input.storage_offset()));
  AddressRange range(input);
  range.include(view);
  Tensor flat = range.summed(grad, view);
  // Elements of the input that share an address share its gradient.
  if (may_overlap_itself(input)) flat = flat / range.counts(input).clamp_min(1);
  return range.read(flat, input);
}

Tensor scattered_by_strides(const Tensor& self, const Tensor& src, IntArrayRef sizes,
                            IntArrayRef strides, std::optional<int64_t> offset) {
  // The operator itself finds where each element of the result comes from, for any strides.
  const int64_t count = self.numel();
  const TensorOptions integers = self.options().dtype(kLong);
  const int64_t extent = storage_bytes(self.sizes(), self.strides(), self.storage_offset(), 1);
  const int64_t reach = storage_bytes(sizes, strides, offset.value_or(self.storage_offset()), 1);
  const Tensor places = tenon::full(std::max(extent, reach), -1, integers);
  TENON_CHECK(src.sizes() == sizes, "expected a src of shape {}, got {}", sizes, src.sizes());
  places.as_strided(sizes, strides, offset.value_or(self.storage_offset()))
      .copy_(tenon::arange(src.numel(), integers).view(sizes));
  const Tensor sources = places.as_strided(self.sizes(), self.strides(), self.storage_offset());
  if (count == 0 || src.numel() == 0) return self.clone();
  return tenon::where(sources < 0, self, src.take(sources.clamp_min(0)));
}

Tensor unfold_gradient(const Tensor& grad, IntArrayRef sizes, int64_t dim, int64_t size,
                       int64_t step) {
  if (sizes.empty()) return grad.sum();
  dim = wrap_dim(dim, std::ssize(sizes));
  const Tensor places =
      tenon::arange(sizes[dim], grad.options().dtype(kLong)).unfold(0, size, step);
  return grad.new_zeros(sizes).index_add_(dim, places.flatten(),
                                          grad.movedim(-1, dim + 1).flatten(dim, dim + 1));
}

Tensor repeat_gradient(const Tensor& grad, IntArrayRef sizes, IntArrayRef repeats) {
  const Shape own = with_leading_ones(sizes, std::ssize(repeats));
  Tensor sum = grad;
  for (int64_t dim = 0; dim < std::ssize(repeats); ++dim) {
    if (repeats[dim] != 1) sum = sum.unflatten(dim, {repeats[dim], own[dim]}).sum(dim);
  }
  return sum.reshape(sizes);
}

std::vector<Tensor> cat_gradients(const Tensor& grad, const std::vector<Metadata>& pieces,
                                  int64_t dim) {
  std::vector<Tensor> gradients;
  int64_t start = 0;
  for (const Metadata& piece : pieces) {
    // An empty vector joins a tensor of any shape.
    const bool is_skipped = piece.sizes() == IntArrayRef{0};
    gradients.push_back(is_skipped ? grad.new_zeros(0) : grad.narrow(dim, start, piece.size(dim)));
    if (!is_skipped) start += piece.size(dim);
  }
  return gradients;
}

std::vector<Tensor> split_at(const Tensor& self, IntArrayRef places, int64_t dim) {
  std::vector<Tensor> pieces;
  int64_t start = 0;
  for (const int64_t end : places)
    pieces.push_back(self.slice(dim, std::exchange(start, end), end));
  pieces.push_back(self.slice(dim, start));
  return pieces;
}

std::vector<Tensor> split_at(const Tensor& self, const Tensor& places_or_count, int64_t dim) {
  TENON_CHECK(places_or_count.dim() <= 1, "expected a number or a vector of indices, got shape {}",
              places_or_count.sizes());
  const Shape numbers = numbers_of(places_or_count);
  return places_or_count.dim() == 0 ? self.tensor_split(numbers[0], dim)
                                    : split_at(self, numbers, dim);
}

Tensor with_mirrored_bins(const Tensor& spectrum, int64_t dim, int64_t length) {
  const Tensor factors = tenon::real(spectrum).new_ones(spectrum.size(dim));
  factors.slice(0, 1, (length + 1) / 2).fill_(2);
  return (spectrum.movedim(dim, -1) * factors).movedim(-1, dim);
}

}  // namespace tenon::autograd
