#include "request.h"

#include <tenon/tenon.h>

#include <algorithm>
#include <filesystem>

#include "npy.h"
#include "progress.h"

namespace {

std::optional<tenon::ScalarType> dtype_named(const std::string& name) {
  for (const tenon::ScalarType dtype : tenon::scalar_types()) {
    if (name == tenon::dtype_name(dtype)) return dtype;
  }
  return std::nullopt;
}

}  // namespace

tenon::ProgramOptions Request::options() const {
  return {.device = device, .dtype = dtype_named(dtype), .disable = disable};
}

tenon::Quantization Request::quantization() const {
  using tenon::Quantization;
  if (weights.empty()) return Quantization::kNone;
  if (weights == "float8") return Quantization::kFloat8;
  return weights == "int4" ? Quantization::kInt4 : Quantization::kInt8;
}

tenon::Program Request::load(bool default_tf32) const {
  tenon::globalContext().setBenchmarkCuDNN(cudnn_benchmark);
  tenon::globalContext().setAllowTF32CuDNN(tf32.value_or(default_tf32));
  const Progress progress("Loading " + std::filesystem::path(model).filename().string());
  return tenon::Program::load(model, options(), {.map = map_weights}, quantization());
}

std::map<std::string, tenon::Tensor> Request::read_inputs(const tenon::Program& program) const {
  std::map<std::string, tenon::Tensor> named;
  const auto add = [&](const std::string& name, const tenon::Tensor& tensor) {
    if (!named.emplace(name, tensor.to(program.device())).second)
      throw tenon::Error("the input " + name + " was given twice");
  };
  const std::vector<tenon::TensorInfo>& wanted = program.inputs();
  size_t position = 0;
  for (const std::string& given : inputs) {
    const std::string name = given.substr(0, given.find('='));
    if (!given.ends_with(".npy")) {
      for (const auto& [own, tensor] : tenon::load_safetensors(given)) add(own, tensor);
    } else if (std::ranges::count(wanted, name, &tenon::TensorInfo::name) > 0) {
      add(name, load_npy(given.substr(name.size() + 1)));
    } else if (position < wanted.size()) {
      add(wanted[position++].name, load_npy(given));
    } else {
      throw tenon::Error("the model has no further input for " + given);
    }
  }
  return named;
}

// Floating inputs are random. Integer inputs are ones, which suit token ids and masks alike.
std::map<std::string, tenon::Tensor> Request::given_or_random_inputs(
    const tenon::Program& program) const {
  if (!inputs.empty()) return read_inputs(program);
  std::map<std::string, tenon::Tensor> named;
  for (const tenon::TensorInfo& input : program.inputs()) {
    const auto wanted = tenon::device(program.device()).dtype(input.dtype);
    named[input.name] =
        tenon::isIntegralType(input.dtype.value_or(tenon::kLong), /*include_bool=*/true)
            ? tenon::ones(input.example, wanted)
            : tenon::randn(input.example, wanted);
  }
  return named;
}
