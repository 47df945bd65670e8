#include "resnet.h"

using tenon::Tensor;

ResNet18::ResNet18(const std::string& path, tenon::Device device, tenon::ScalarType dtype) {
  const std::map<std::string, Tensor> weights = tenon::load_safetensors(path, device);
  const auto find = [&](const std::string& name) {
    if (!weights.contains(name))
      throw tenon::Error(path + " is not a ResNet-18: it has no " + name);
    return weights.at(name).to(dtype);
  };
  const auto layer = [&](const std::string& convolution, const std::string& norm, int64_t stride) {
    return Layer{find(convolution + ".weight").contiguous(tenon::MemoryFormat::ChannelsLast),
                 find(norm + ".weight"),
                 find(norm + ".bias"),
                 find(norm + ".running_mean"),
                 find(norm + ".running_var"),
                 stride};
  };

  stem_ = layer("conv1", "bn1", 2);
  for (int i = 0; i < 8; ++i) {
    const std::string name =
        "layer" + std::to_string(i / 2 + 1) + "." + std::to_string(i % 2) + ".";
    const bool halves = i > 0 && i % 2 == 0;
    blocks_.push_back({layer(name + "conv1", name + "bn1", halves ? 2 : 1),
                       layer(name + "conv2", name + "bn2", 1),
                       halves ? layer(name + "downsample.0", name + "downsample.1", 2) : Layer()});
  }
  head_weight_ = find("fc.weight");
  head_bias_ = find("fc.bias");
}

Tensor ResNet18::Layer::operator()(const Tensor& x) const {
  const Tensor y = tenon::conv2d(x, kernel, {}, stride, /*padding=*/kernel.size(2) / 2);
  return tenon::batch_norm(y, weight, bias, mean, variance, /*training=*/false, /*momentum=*/0.1,
                           /*eps=*/1e-5, /*cudnn_enabled=*/true);
}

Tensor ResNet18::operator()(const Tensor& images) const {
  Tensor x = tenon::max_pool2d(stem_(images).relu_(), 3, /*stride=*/2, /*padding=*/1);
  for (const Block& block : blocks_) {
    const Tensor shortcut = block.shortcut.kernel.defined() ? block.shortcut(x) : x;
    x = block.second(block.first(x).relu_()).add_(shortcut).relu_();
  }
  return tenon::linear(x.mean({2, 3}), head_weight_, head_bias_);
}
