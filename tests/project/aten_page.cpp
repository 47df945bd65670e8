// Ordinary ATen code. test_libtorch.py compiles it against Tenon and, with the include and the
// alias replaced, against libtorch.
#include <tenon/tenon.h>

#include <iostream>

namespace at = tenon;

namespace {

void show(const at::Tensor& tensor) { std::cout << tensor << '\n'; }

void options_and_properties() {
  const at::TensorOptions options = at::device(at::kCPU).dtype(at::kDouble);
  const at::Tensor x = at::arange(24, options).reshape({1, 2, 3, 4});
  const at::Tensor last = x.contiguous(at::MemoryFormat::ChannelsLast);
  std::cout << x.sizes() << ' ' << last.strides() << ' ' << x.dim() << ' ' << x.size(-1) << ' '
            << x.numel() << ' ' << x.scalar_type() << ' ' << x.dtype() << ' ' << x.device() << ' '
            << last.is_contiguous() << '\n';
  show(x);
  show(at::zeros({2, 0}, at::kInt));
  show(at::full({2}, 7, x.options().dtype(at::kByte)));
  show(at::linspace(0, 1, 20).view({1, -1}));
  show(at::tensor({1e-3, 2e-3}));
  show(at::tensor({1e-7, 5.5}).to(at::kFloat).view({1, 2}));
  show(at::tensor({2e6 + 0.5, 3e6}).view({2, 1}));
  show(at::linspace(1e-5, 9e-5, 48).view({2, 2, 12}));
}

void arithmetic() {
  at::Tensor x = at::arange(6, at::kFloat).view({2, 3});
  const at::Scalar half = 0.5;
  x += 1;
  x *= half;
  show((2 * x - 1 / x + x.t().sum(1)).clamp(0, 7));
  show(((x > 1) & (x != 2)) | (-x == -0.5));
  show(at::where(x >= 2, x.pow(2), at::zeros_like(x)).to(at::kBFloat16));
  show(at::softmax(at::matmul(x, x.t()), -1));
  at::Tensor out = at::empty({0});
  at::add_out(out, x, x, /*alpha=*/3).sqrt_();
  show(out);
  show(x.mean());
  std::cout << x.max().item<float>() << ' ' << x.argmax().item().toLong() << ' '
            << at::allclose(x, x + 1e-9) << '\n';
}

void slicing() {
  using at::indexing::Ellipsis;
  using at::indexing::None;
  using at::indexing::Slice;
  at::Tensor x = at::arange(12).view({3, 4});
  x.index_put_({0, Slice(1, None, 2)}, -1);
  x.index_put_({x > 9}, 0);
  x[1][0] = 40;
  show(x.index({Ellipsis, at::tensor({3, 0})}));
  show(x.index({None, -1}));
  show(at::cat({x.slice(1, 0, 2), x.select(1, 3).unsqueeze(1)}, 1));
  for (const at::Tensor& part : x.chunk(2, 1)) std::cout << part.sum().item<int64_t>() << '\n';
}

void memory_and_tuples() {
  float data[] = {3, 1, 2, 9, 7, 8};
  const at::Tensor x = at::from_blob(data, {2, 3});
  auto elements = x.accessor<float, 2>();
  elements[1][2] = elements[0][0] + static_cast<float>(elements.size(0));
  std::cout << data[5] << ' ' << x.data_ptr<float>()[3] << '\n';
  const auto [values, indices] = x.sort(1, /*descending=*/true);
  show(values);
  show(indices);
  show(std::get<1>(at::max(x, 0)));
  const at::Tensor image = at::conv2d(x.view({1, 1, 2, 3}), at::ones({2, 1, 2, 2}), {}, 1, 1);
  show(at::layer_norm(at::max_pool2d(image.relu(), 2, 1), {3}, std::nullopt).flatten(0, 2));
}

}  // namespace

int main() {
  options_and_properties();
  arithmetic();
  slicing();
  memory_and_tuples();
}
