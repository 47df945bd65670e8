// A model on its device: what a Program knows before any call.
#pragma once

#include "program/pipeline.h"
#include "program/pt2/read.h"
#include "program/runtime/staging.h"

namespace tenon::program {

/// Nothing in it changes after construction, except the contents of the buffers that calls update.
class LoadedModel {
 public:
  /// Reads a file and prepares its graph, unless info() lists something that is unsupported. If it
  /// skips the weights, it serves inspection, and info() also holds the graph as it was read.
  /// `lender` is null, or the model whose weights this one shares.
  LoadedModel(const Source& source, const ProgramOptions& options, WeightAccess access,
              const LoadedModel* lender, Quantization quantization);

  const ProgramInfo& info() const { return model_.info; }
  const Graph& graph() const { return model_.graph; }
  const OutputTree& output_tree() const { return model_.output_tree; }
  Device device() const { return device_; }
  const Switches& switches() const { return switches_; }
  /// Returns the dimension order in which PyTorch gave each output.
  ArrayRef<Shape> output_orders() const { return output_orders_; }
  std::vector<std::string> input_names() const;
  /// Throws, with the remedy, if something in the file is unsupported.
  void check_supported() const;

  /// Checks the inputs' count, dtypes and ranks, and returns all that a plan for them depends on.
  CacheKey key_of(TensorList inputs) const;
  /// Checks the guards, and chooses the layouts, for inputs that key_of() has accepted.
  Staging stage(TensorList inputs) const;
  Graph compile_for(const Staging& staging) const;
  /// Returns one graph for all sizes, unless the sizes are fixed, or knowing them is worth more.
  std::optional<Graph> compile_for_all_sizes() const;
  /// Returns those of a call's inputs that the model writes.
  std::vector<Tensor> written_among(TensorList inputs) const;
  /// Returns meta tensors like the inputs of the export. An integer is a tensor on the CPU.
  std::vector<Tensor> example_inputs() const;

 private:
  const Variable& input(size_t index) const { return model_.graph[model_.graph.inputs[index]]; }
  void describe_signature(std::optional<ScalarType> dtype);
  void check_input(size_t index, const Tensor& given) const;
  Bindings bindings_of(TensorList inputs) const;

  const Device device_;
  const Switches switches_;
  Model model_;
  LayoutCheck layout_check_;
  std::vector<InputUse> input_uses_;
  std::vector<Shape> output_orders_;
};

/// Makes a GPU current for a scope, with the stream that is current there.
std::optional<cuda::StreamGuard> enter(Device device);

}  // namespace tenon::program
