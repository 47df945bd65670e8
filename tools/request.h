// What the command line asks of a model.
#pragma once

#include <tenon/program.h>

struct Request {
  tenon::ProgramOptions options() const;
  tenon::Quantization quantization() const;
  /// Sets cuDNN's switches and loads the model. `default_tf32` holds unless a flag chose otherwise.
  tenon::Program load(bool default_tf32) const;

  std::string model, device = "cpu", dtype, weights, inputs, outputs, trace;
  std::vector<std::string> disable;
  bool cudnn_benchmark = false, map_weights = false, prints_graph = false;
  std::optional<bool> tf32;
  double seconds = 1;
};
