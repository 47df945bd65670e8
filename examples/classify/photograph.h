// Turning an image file into a network's input.
#pragma once

#include <tenon/tenon.h>

#include <string>

/// Returns the middle of a PNG or JPEG file as float32 [1, 3, 224, 224], normalised for ImageNet.
tenon::Tensor load_photograph(const std::string& path, tenon::Device device);
