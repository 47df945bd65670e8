// What the command line asks of a model.
#pragma once

#include <tenon/program.h>

struct Request {
  tenon::ProgramOptions options() const;
  tenon::Quantization quantization() const;
  /// Sets cuDNN's switches and loads the model. `default_tf32` holds unless a flag chose otherwise.
  tenon::Program load(bool default_tf32) const;
  /// Reads the files of --inputs.
  std::map<std::string, tenon::Tensor> read_inputs(const tenon::Program& program) const;
  std::map<std::string, tenon::Tensor> given_or_random_inputs(const tenon::Program& program) const;

  std::string model, device = "cpu", dtype, weights, outputs, trace;
  std::vector<std::string> inputs, disable;
  bool cudnn_benchmark = false, map_weights = false, prints_graph = false;
  std::optional<bool> tf32;
  double seconds = 1;
};
