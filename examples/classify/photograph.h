// From an image file to a network's input.
#pragma once

#include <tenon/tenon.h>

#include <string>

/// The middle of a PNG or JPEG file as float32 [1, 3, 224, 224], normalised for ImageNet.
tenon::Tensor load_photograph(const std::string& path, tenon::Device device);
