// Saving and loading modules, optimisers and tensors as safetensors files. Link tenon::nn.
//
// A save replaces its file atomically. A load throws, and changes nothing, unless the file's names
// and shapes are exactly those that it expects.
#pragma once

#include <tenon/nn/module.h>
#include <tenon/optim.h>

namespace tenon {

/// A module's file has its parameters and buffers under PyTorch's names, so the file of a Python
/// model's state_dict() loads too. The module keeps its dtypes and its device.
TENON_API void save(const nn::Module& module, const std::string& path);
TENON_API void load(nn::Module& module, const std::string& path);

template <class Holder>
requires requires(const Holder& holder) { static_cast<nn::Module&>(*holder); }
void save(const Holder& module, const std::string& path) { save(*module, path); }
template <class Holder>
requires requires(const Holder& holder) { static_cast<nn::Module&>(*holder); }
void load(const Holder& module, const std::string& path) { load(*module, path); }

TENON_API void save(const optim::Optimizer& optimizer, const std::string& path);
TENON_API void load(optim::Optimizer& optimizer, const std::string& path);

/// Tensors are named "0", "1" and so on.
TENON_API void save(const std::vector<Tensor>& tensors, const std::string& path);
TENON_API void load(std::vector<Tensor>& tensors, const std::string& path, Device device = kCPU);
TENON_API void save(const Tensor& tensor, const std::string& path);
TENON_API void load(Tensor& tensor, const std::string& path, Device device = kCPU);

/// Saves all that training needs to go on, in one file: the module, the optimiser, the default
/// generator's state, and any `extras`, such as an epoch or a scheduler's state_dict().
TENON_API void save_checkpoint(const std::string& path, const nn::Module& module,
                               const optim::Optimizer& optimizer,
                               const optim::StateDict& extras = {});
/// Restores the first three, and returns the extras.
TENON_API optim::StateDict load_checkpoint(const std::string& path, nn::Module& module,
                                           optim::Optimizer& optimizer);

}  // namespace tenon
