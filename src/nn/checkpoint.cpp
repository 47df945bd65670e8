#include <tenon/checkpoint.h>
#include <tenon/safetensors.h>

#include "core/overlap.h"
#include "nn/states.h"
#include "nn/tensors.h"

namespace tenon {
namespace {

using optim::StateDict, optim::take;

StateDict tensors_of(const nn::Module& module) {
  StateDict all;
  for (const auto& named : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& item : named)
      TENON_CHECK(all.emplace(item.key(), *item).second, "{} names both a parameter and a buffer",
                  item.key());
  }
  return all;
}

using Assignments = std::vector<std::pair<Tensor, Tensor>>;

// A tensor that several modules share needs only one of its names, as Python's files may have.
Assignments assignments_for(const nn::Module& module, StateDict saved) {
  const StateDict own = tensors_of(module);
  Assignments found;
  std::unordered_set<const void*> covered;
  for (const auto& [name, tensor] : own) {
    if (!saved.contains(name)) continue;
    const Tensor value = take(saved, name, tensor.sizes());
    TENON_CHECK(canCast(value.scalar_type(), tensor.scalar_type()), "cannot load {} of {} into {}",
                name, value.scalar_type(), tensor.scalar_type());
    check_writable(tensor, name.c_str());
    found.emplace_back(tensor, value);
    covered.insert(nn::identity_of(tensor));
  }
  for (const auto& [name, tensor] : own)
    TENON_CHECK(covered.contains(nn::identity_of(tensor)), "the checkpoint lacks {}", name);
  optim::check_all_taken(saved);
  return found;
}

void assign(const Assignments& assignments) {
  const NoGradGuard no_grad;
  for (const auto& [tensor, value] : assignments) tensor.copy_(value);
}

StateDict take_section(StateDict& all, const std::string& prefix) {
  StateDict section;
  for (auto item = all.lower_bound(prefix); item != all.end() && item->first.starts_with(prefix);
       item = all.erase(item))
    section.emplace(item->first.substr(prefix.size()), item->second);
  return section;
}

// Hands the file's tensors to `use`, and adds the path to any error of that.
template <class Use>
auto with_file(const std::string& path, Device device, Use use) {
  StateDict saved = load_safetensors(path, device);
  try {
    return use(saved);
  } catch (Error& error) {
    error.set_operator(path);
    throw;
  }
}

}  // namespace

void save(const nn::Module& module, const std::string& path) {
  save_safetensors(path, tensors_of(module));
}

void load(nn::Module& module, const std::string& path) {
  with_file(path, kCPU, [&](StateDict& saved) { assign(assignments_for(module, saved)); });
}

void save(const optim::Optimizer& optimizer, const std::string& path) {
  save_safetensors(path, optimizer.state_dict());
}

void load(optim::Optimizer& optimizer, const std::string& path) {
  with_file(path, kCPU, [&](StateDict& saved) { optimizer.load_state_dict(saved); });
}

void save(const std::vector<Tensor>& tensors, const std::string& path) {
  StateDict named;
  for (const Tensor& tensor : tensors) named.emplace(std::to_string(named.size()), tensor);
  save_safetensors(path, named);
}

void load(std::vector<Tensor>& tensors, const std::string& path, Device device) {
  tensors = with_file(path, device, [](StateDict& saved) {
    std::vector<Tensor> listed;
    while (auto item = saved.extract(std::to_string(listed.size())))
      listed.push_back(item.mapped());
    optim::check_all_taken(saved);
    return listed;
  });
}

void save(const Tensor& tensor, const std::string& path) { save(std::vector{tensor}, path); }

void load(Tensor& tensor, const std::string& path, Device device) {
  tensor = with_file(path, device, [](StateDict& saved) {
    TENON_CHECK(saved.size() == 1, "expected a file of one tensor, got {}", saved.size());
    return saved.begin()->second;
  });
}

void save_checkpoint(const std::string& path, const nn::Module& module,
                     const optim::Optimizer& optimizer, const StateDict& extras) {
  StateDict all{{"version", full({}, optim::kFormatVersion, kLong)},
                {"generator.seed", full({}, default_generator().current_seed(), kUInt64)},
                {"generator.offset", full({}, default_generator().get_offset(), kUInt64)}};
  for (const auto& [prefix, section] : {std::pair("model.", tensors_of(module)),
                                        {"optimizer.", optimizer.state_dict()},
                                        {"extra.", extras}}) {
    for (const auto& [name, tensor] : section) all.emplace(prefix + name, tensor);
  }
  save_safetensors(path, all);
}

StateDict load_checkpoint(const std::string& path, nn::Module& module,
                          optim::Optimizer& optimizer) {
  return with_file(path, kCPU, [&](StateDict& saved) {
    optim::take_version(saved, "version");
    const auto seed = take(saved, "generator.seed").item<uint64_t>(),
               offset = take(saved, "generator.offset").item<uint64_t>();
    const Assignments assignments = assignments_for(module, take_section(saved, "model."));
    const StateDict of_optimizer = take_section(saved, "optimizer.");
    StateDict extras = take_section(saved, "extra.");
    optim::check_all_taken(saved);
    optimizer.load_state_dict(of_optimizer);  // Nothing after this can find a fault in the file.
    assign(assignments);
    manual_seed(seed);
    default_generator().set_offset(offset);
    return extras;
  });
}

}  // namespace tenon
