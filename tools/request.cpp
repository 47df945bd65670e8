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

tenon::Program Request::load(bool default_tf32) const {
  tenon::globalContext().setBenchmarkCuDNN(cudnn_benchmark);
  tenon::globalContext().setAllowTF32CuDNN(tf32.value_or(default_tf32));
  return tenon::Program::load(model, options(), {.map = map_weights});
}
