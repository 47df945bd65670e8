// Reading and writing .safetensors files.
#pragma once

#include <tenon/tensor.h>

#include <map>
#include <string>

namespace tenon {

/// Returns every tensor of a file, contiguous on `device`. On kMeta only the header is read. Throws
/// if the file is damaged or has a dtype that Tenon lacks. A path that ends in .json names the
/// index of a sharded checkpoint, whose shards must be in the same folder.
TENON_API std::map<std::string, Tensor> load_safetensors(const std::string& path,
                                                         Device device = kCPU);

/// Writes tensors of any strides, from the CPU or a GPU. An existing file is replaced only once the
/// new one is whole.
TENON_API void save_safetensors(const std::string& path,
                                const std::map<std::string, Tensor>& tensors);

}  // namespace tenon
