#include "program/pt2/weights.h"

#include <tenon/functions.h>

#include "core/os/mapped_file.h"

namespace tenon::program {

Weights::Weights(const Archive& archive, WeightAccess access) : archive_(archive), access_(access) {
  for (const std::string kind : {"weights", "constants"}) {
    const std::string folder = "data/" + kind + "/";
    const std::string name = fmt::format("{}{}_{}_config.json", folder, archive.model(), kind);
    if (!archive.contains(name)) continue;
    Json config = read_json(archive, name);
    for (const auto& [key, entry] : config.at("config").items())
      entries_[key] = {folder, std::move(entry)};
  }
}

Tensor Weights::storage_of(const std::string& path, bool is_parameter) const {
  constexpr int64_t kLeastLarge = 64 << 10;
  const int64_t size = archive_.size_of(path);
  if (size >= kLeastLarge && access_ == WeightAccess::kMap) return archive_.mapped(path);
  if (size >= kLeastLarge && access_ == WeightAccess::kSkip && is_parameter)
    return detail::map_file(nullptr, 0, size);
  return archive_.bytes(path);
}

Tensor Weights::load(const std::string& name, bool is_parameter) {
  const auto found = entries_.find(name);
  TENON_CHECK(found != entries_.end(),
              "the archive is damaged (it lacks the weight {}); export it again", name);
  const auto& [folder, entry] = found->second;
  TENON_CHECK(!entry.at("use_pickle").get<bool>(),
              "the weight {} is pickled, and Tenon never unpickles; if it is a tensor subclass, as "
              "torchao's are, call run_decompositions() before saving, which stores plain tensors",
              name);
  const Json& metadata = entry.at("tensor_meta");
  if (const std::optional<std::string> kind = missing_tensor_kind(metadata))
    fail("the weight {} needs {}, which Tenon lacks; convert it before exporting", name, *kind);
  const Variable shape = variable_of(name, metadata);
  if (std::ranges::count(shape.example, 0) > 0) return empty(shape.example, shape.dtype);
  const std::string path = folder + entry.at("path_name").get<std::string>();
  Tensor& storage = storages_[path];
  if (!storage.defined()) {
    storage = storage_of(path, is_parameter && isFloatingType(shape.dtype));
    if (shape.dtype == kBool) storage.clamp_max_(1);  // Kernels count on true being 1.
  }
  TENON_CHECK(storage.numel() > 0,
              "the weight {} has no data; export a model that is not on the meta device", name);
  const Shape strides = examples_of(metadata.at("strides"));
  const int64_t offset = example_of(metadata.at("storage_offset"));
  Tensor weight;
  try {
    weight = storage.view(shape.dtype).as_strided(shape.example, strides, offset);
  } catch (const Error& error) {
    fail("the archive is damaged (the weight {} does not fit its data: {}); export it again", name,
         error.what());
  }
  // Passes may copy an expanded weight with all its repeats.
  viewed_bytes_ += static_cast<double>(weight.numel()) * static_cast<double>(weight.itemsize());
  TENON_CHECK(viewed_bytes_ <= static_cast<double>(archive_.unpacked_limit()),
              "its weights expand to more than the limit of {} bytes for a file of its size",
              archive_.unpacked_limit());
  return weight;
}

}  // namespace tenon::program
