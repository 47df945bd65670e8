#include "photograph.h"

#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>

#include <algorithm>

using tenon::Tensor;

Tensor load_photograph(const std::string& path, tenon::Device device) {
  constexpr int64_t kSide = 224;
  int width = 0;
  int height = 0;
  stbi_uc* bytes = stbi_load(path.c_str(), &width, &height, nullptr, 3);
  if (bytes == nullptr) throw tenon::Error("cannot read " + path + ": " + stbi_failure_reason());
  const Tensor pixels =
      tenon::from_blob(bytes, {1, height, width, 3}, stbi_image_free, tenon::kByte)
          .permute({0, 3, 1, 2});

  // The weights were tuned on a square of 95% of the shorter side.
  const int64_t side = std::max(std::min(width, height) * int64_t{95} / 100, int64_t{1});
  const Tensor square = pixels.narrow(2, (height - side) / 2, side)
                            .narrow(3, (width - side) / 2, side)
                            .to(device, tenon::kFloat);
  const Tensor resized =
      tenon::_upsample_bicubic2d_aa(square, {kSide, kSide}, /*align_corners=*/false);
  const Tensor mean = tenon::tensor({0.485F, 0.456F, 0.406F}, device).view({3, 1, 1});
  const Tensor deviation = tenon::tensor({0.229F, 0.224F, 0.225F}, device).view({3, 1, 1});
  return (resized / 255 - mean) / deviation;
}
