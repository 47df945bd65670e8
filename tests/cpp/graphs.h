// What the tests of graphs and passes share.
#pragma once

#include <gmock/gmock.h>
#include <tenon/tenon.h>

#include "program/ir/builder.h"
#include "program/ir/interpreter.h"
#include "program/ir/print.h"
#include "program/ir/verify.h"

namespace tenon::program {

inline Argument literal(Value value) { return Argument::literal(std::move(value)); }

/// Returns the names of a graph's nodes, separated by spaces. A region lists its parts in braces.
inline std::string names_of(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    std::string name = node.name();
    if (const auto* region = node.as<Region>()) {
      name = "{";
      for (const std::string& part : region->parts) name += part + " ";
      name.back() = '}';
    }
    text += (text.empty() ? "" : " ") + name;
  }
  return text;
}

/// Runs a graph on the CPU, on copies of the inputs.
inline std::vector<Tensor> run_graph(const Graph& graph, TensorList inputs) {
  Values given;
  for (size_t i = 0; i < inputs.size(); ++i)
    given.emplace_back(inputs[i].to(graph[graph.inputs[i]].dtype, false, /*copy=*/true));
  std::vector<Tensor> results;
  for (const Value& result : Interpreter(graph).run(given, kCPU))
    results.push_back(result.toTensor());
  return results;
}

}  // namespace tenon::program
