// A graph that a tracer hands over in memory, as the back end of torch.compile does.
#pragma once

#include <tenon/program.h>

#include <set>

namespace tenon::detail {

struct TENON_API TracedGraph {
  Program load(Device device) const;

  /// This is the graph in the schema of a .pt2 file's JSON.
  std::string json;
  /// The program keeps copies of these, by their names in the graph's signature.
  std::map<std::string, Tensor> parameters;
  /// These inputs have the same addresses at every call, so a CUDA graph reads them in place.
  std::set<std::string> resident_inputs;
};

}  // namespace tenon::detail
