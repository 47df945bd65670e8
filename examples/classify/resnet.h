// ResNet-18, with the weights of timm or torchvision.
#pragma once

#include <tenon/tenon.h>

#include <map>
#include <string>
#include <vector>

class ResNet18 {
 public:
  ResNet18(const std::string& path, tenon::Device device, tenon::ScalarType dtype);

  /// Returns the logits [N, classes] of images [N, 3, H, W].
  tenon::Tensor operator()(const tenon::Tensor& images) const;

 private:
  /// A layer is a convolution and its batch norm.
  struct Layer {
    tenon::Tensor kernel, weight, bias, mean, variance;
    int64_t stride = 1;

    tenon::Tensor operator()(const tenon::Tensor& x) const;
  };

  struct Block {
    Layer first, second;
    Layer shortcut;  ///< Its kernel is undefined if the block keeps its input's shape.
  };

  Layer stem_;
  std::vector<Block> blocks_;
  tenon::Tensor head_weight_, head_bias_;
};
