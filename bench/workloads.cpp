#include "workloads.h"

namespace tenon::bench {
namespace {

using In = const Tensors&;

Tensor another(const Tensor& like, IntArrayRef sizes) {
  return randn(sizes, like.options().memory_format(sizes.size() == 4 ? like.suggest_memory_format()
                                                                     : MemoryFormat::Contiguous));
}

Tensors alone(const Tensor& x) { return {x}; }
Tensors twice(const Tensor& x) { return {x, randn_like(x)}; }
Tensors with_row(const Tensor& x) { return {x, another(x, x.size(-1))}; }

Tensors with_channel_values(const Tensor& x) {
  Tensors all{x};
  for (int i = 0; i < 4; ++i) all.push_back(rand(x.size(1), x.options().dtype(kFloat)).add_(0.5));
  return all;
}

Tensor thetas(const Tensor& noise) { return eye(2, 3, noise.options()).add(noise, 0.1); }

Tensors with_grid(const Tensor& x) {
  return {x, affine_grid_generator(thetas(another(x, {x.size(0), 2, 3})), x.sizes(), true)};
}

Tensors with_3x3(const Tensor& x) { return {x, another(x, {x.size(1), x.size(1), 3, 3})}; }

Tensors and_gradient(Tensors inputs) {
  inputs.push_back(randn_like(inputs[0]));
  return inputs;
}

// Counts a multiplication and an addition for each weight that an input element meets.
double convolution_operations(In x) {
  return 2. * static_cast<double>(x[1].numel()) / static_cast<double>(x[0].size(1));
}
double product_operations(In x) { return 2. * static_cast<double>(x[1].size(1)); }

Tensors convolution_add_relu(In x) {
  if (x[0].is_cuda() && hasCuDNN())
    return {cudnn_convolution_add_relu(x[0], x[1], x[2], 1, x[3], 1, 0, 1, 1)};
  return {conv2d(x[0], x[1], x[3]).add_(x[2]).relu_()};
}

template <class... Results>
Tensors listed(const std::tuple<Results...>& results) {
  Tensors all = std::apply([](const auto&... each) { return Tensors{each...}; }, results);
  std::erase_if(all, [](const Tensor& result) { return !result.defined(); });
  return all;
}

std::vector<Workload> matrix_workloads() {
  return {
      {"add", {8192, 8192}, twice, [](In x) { return alone(x[0] + x[1]); }},
      {"add_bias", {8192, 8192}, with_row, [](In x) { return alone(x[0] + x[1]); }},
      {"add_mixed",
       {8192, 8192},
       [](const Tensor& x) {
         return Tensors{x.to(kBFloat16), randn_like(x, kFloat)};
       },
       [](In x) { return alone(x[0] + x[1]); }},
      {"gelu", {8192, 8192}, alone, [](In x) { return alone(gelu(x[0])); }},
      {"transpose_copy", {8192, 8192}, alone, [](In x) { return alone(x[0].t().contiguous()); }},
      {"cat", {8192, 4096}, twice, [](In x) { return alone(cat(x, 1)); }},
      {"sum_rows", {8192, 8192}, alone, [](In x) { return alone(x[0].sum(1)); }},
      {"sum_columns", {8192, 8192}, alone, [](In x) { return alone(x[0].sum(0)); }},
      {"argmax", {2048, 32000}, alone, [](In x) { return alone(x[0].argmax(1)); }},
      {"softmax", {16384, 4096}, alone, [](In x) { return alone(x[0].softmax(1)); }},
      {"log_softmax_vocab", {2048, 50257}, alone, [](In x) { return alone(x[0].log_softmax(1)); }},
      {"layer_norm",
       {65536, 768},
       [](const Tensor& x) {
         return Tensors{x, with_row(x)[1], with_row(x)[1]};
       },
       [](In x) { return alone(layer_norm(x[0], x[0].size(1), x[1], x[2])); }},
      {"rms_norm",
       {16384, 4096},
       with_row,
       [](In x) { return alone(rms_norm(x[0], x[0].size(1), x[1])); }},
      {"normalize", {65536, 768}, alone, [](In x) { return alone(normalize(x[0])); }},
      {.name = "matmul",
       .sizes = {4096, 4096},
       .inputs =
           [](const Tensor& x) {
             return Tensors{x, another(x, {x.size(1), x.size(1)})};
           },
       .run = [](In x) { return alone(x[0].mm(x[1])); },
       .operations = product_operations,
       .cpu_sizes = {1024, 1024}},
      {.name = "linear_gelu",
       .sizes = {16384, 768},
       .inputs =
           [](const Tensor& x) {
             return Tensors{x, another(x, {4 * x.size(1), x.size(1)}).t(),
                            another(x, 4 * x.size(1))};
           },
       .run = [](In x) { return alone(_addmm_activation(x[2], x[0], x[1], 1, 1, true)); },
       .operations = product_operations},
      {.name = "attention_causal",
       .sizes = {4, 32, 4096, 128},
       .inputs = [](const Tensor& x) { return and_gradient(twice(x)); },
       .run =
           [](In x) {
             return alone(
                 scaled_dot_product_attention(x[0], x[1], x[2], {}, 0, /*is_causal=*/true));
           },
       .operations = [](In x) { return 2. * static_cast<double>(x[1].size(2)); },
       .cpu_sizes = {1, 8, 1024, 128},
       .awkward_sizes = {1, 32, 4095, 128}},
  };
}

std::vector<Workload> image_workloads() {
  constexpr bool kLast = true;  // This asks for channels-last inputs.
  return {
      {"to_channels_last",
       {64, 256, 56, 56},
       alone,
       [](In x) { return alone(x[0].contiguous(MemoryFormat::ChannelsLast)); }},
      {"group_norm",
       {32, 320, 64, 64},
       [](const Tensor& x) {
         return Tensors{x, another(x, x.size(1)), another(x, x.size(1))};
       },
       [](In x) { return alone(group_norm(x[0], 32, x[1], x[2])); },
       kLast},
      {"batch_norm_eval",
       {64, 256, 56, 56},
       with_channel_values,
       [](In x) { return alone(batch_norm(x[0], x[1], x[2], x[3], x[4], false, 0.1, 1e-5, true)); },
       kLast},
      {"batch_norm_train",
       {64, 256, 56, 56},
       with_channel_values,
       [](In x) { return alone(batch_norm(x[0], x[1], x[2], x[3], x[4], true, 0.1, 1e-5, true)); },
       kLast},
      {"batch_norm_backward",
       {64, 256, 56, 56},
       [](const Tensor& x) { return and_gradient(with_channel_values(x)); },
       [](In x) {
         return listed(native_batch_norm_backward(x[5], x[0], x[1], {}, {}, x[2], x[3], true, 1e-5,
                                                  {true, true, true}));
       },
       kLast},
      {"max_pool2d",
       {64, 64, 112, 112},
       alone,
       [](In x) { return alone(max_pool2d(x[0], 3, 2, 1)); },
       kLast},
      {"upsample_bilinear",
       {16, 128, 64, 64},
       alone,
       [](In x) {
         return alone(upsample_bilinear2d(x[0], {2 * x[0].size(2), 2 * x[0].size(3)}, false));
       }},
      {.name = "affine_grid",
       .sizes = {32, 1, 512, 512},
       // The empty image carries the grid's size.
       .inputs =
           [](const Tensor& x) {
             return Tensors{thetas(another(x, {x.size(0), 2, 3})), x.narrow(0, 0, 0)};
           },
       .run =
           [](In x) {
             return alone(
                 affine_grid_generator(x[0], {x[0].size(0), 1, x[1].size(2), x[1].size(3)}, true));
           },
       .dtype = kFloat},
      {.name = "grid_sample",
       .sizes = {32, 32, 256, 256},
       .inputs = with_grid,
       .run = [](In x) { return alone(grid_sampler(x[0], x[1], 0, 0, true)); },
       .dtype = kFloat},
      {.name = "grid_sample_backward",
       .sizes = {32, 32, 256, 256},
       .inputs = [](const Tensor& x) { return and_gradient(with_grid(x)); },
       .run =
           [](In x) {
             return listed(grid_sampler_2d_backward(x[2], x[0], x[1], 0, 0, true, {true, true}));
           },
       .dtype = kFloat},
      {"conv3x3",
       {64, 128, 56, 56},
       with_3x3,
       [](In x) { return alone(conv2d(x[0], x[1], {}, 1, 1)); },
       kLast,
       kBFloat16,
       convolution_operations},
      {"conv3x3_backward",
       {64, 128, 56, 56},
       [](const Tensor& x) { return and_gradient(with_3x3(x)); },
       [](In x) {
         return listed(convolution_backward(x[2], x[0], x[1], nullopt, 1, 1, 1, false, 0, 1,
                                            {true, true, false}));
       },
       kLast,
       kBFloat16,
       [](In x) { return 2 * convolution_operations(x); }},
      {"conv1x1_bias_add_relu",
       {64, 64, 56, 56},
       [](const Tensor& x) {
         return Tensors{x, another(x, {4 * x.size(1), x.size(1), 1, 1}),
                        another(x, {x.size(0), 4 * x.size(1), x.size(2), x.size(3)}),
                        another(x, 4 * x.size(1))};
       },
       convolution_add_relu,
       kLast},
      {"conv_depthwise7x7",
       {64, 96, 56, 56},
       [](const Tensor& x) {
         return Tensors{x, another(x, {x.size(1), 1, 7, 7}), another(x, x.size(1))};
       },
       [](In x) { return alone(conv2d(x[0], x[1], x[2], 1, 3, 1, x[0].size(1))); },
       kLast,
       kBFloat16,
       convolution_operations},
  };
}

}  // namespace

Sizes Workload::sizes_on(Device device) const {
  if (!device.is_cpu()) return sizes;
  if (!cpu_sizes.empty()) return cpu_sizes;
  Sizes scaled = sizes;
  scaled[0] /= 8;
  return scaled;
}

Sizes Workload::awkward() const {
  if (!awkward_sizes.empty()) return awkward_sizes;
  constexpr int64_t kLarge = 50;
  Sizes odd = sizes;
  odd[0] /= 4;
  for (size_t dim = odd.size() == 4 ? 2 : 0; dim < odd.size(); ++dim)
    odd[dim] -= odd[dim] > kLarge && odd[dim] % 2 == 0 ? 1 : 0;
  return odd;
}

Tensors Workload::make_inputs(IntArrayRef first_sizes, TensorOptions options) const {
  const MemoryFormat format = channels_last ? MemoryFormat::ChannelsLast : MemoryFormat::Contiguous;
  return inputs(randn(first_sizes, options.memory_format(format)));
}

std::vector<Workload> workloads() {
  std::vector<Workload> all = matrix_workloads();
  for (Workload& workload : image_workloads()) all.push_back(std::move(workload));
  return all;
}

}  // namespace tenon::bench
