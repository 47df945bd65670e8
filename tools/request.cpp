#include "request.h"

#include <tenon/context.h>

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
  return tenon::Program::load(model, options(), {.map = map_weights}, quantization());
}
