// Running a model that torch.export.save wrote. Link tenon::program.
#pragma once

#include <tenon/tensor.h>

#include <map>
#include <memory>
#include <string>

namespace tenon {

struct ProgramOptions {
  Device device = kCPU;
  /// A floating dtype to run in, as after PyTorch's model.to(dtype). The default is the file's.
  std::optional<ScalarType> dtype = std::nullopt;
  /// Optimisations to leave out, from Program::optimizations().
  std::vector<std::string> disable = {};
  /// Plans are kept for this many sets of input shapes.
  size_t cached_shapes = 8;
};

/// An input, an output or a weight. A number is a tensor of no dimensions.
struct TensorInfo {
  std::string name;
  std::optional<ScalarType> dtype;  ///< Nothing for an output that is None.
  std::vector<int64_t> example;     ///< The sizes at export, and -1 where they depend on data.
  std::vector<bool> dynamic;        ///< For each dimension.
};

/// Operators that run as one.
struct RegionInfo {
  std::string kind;  ///< "convolution", "product", "attention", "pointwise", "norm" or "operator".
  std::string backend;
  std::vector<std::string> operators;
  std::string origin;  ///< The path of the module that they came from.
  double seconds = 0;  ///< From Program::profile().
};

struct ProgramInfo {
  std::string torch_version;
  std::vector<TensorInfo> inputs, outputs, weights;
  /// What keeps the file from running.
  std::vector<std::string> unsupported;
  /// Tenon cannot read these conditions on the inputs. Each is listed in `unsupported` too.
  std::vector<std::string> unchecked_guards;
  /// These are for inputs of the example's sizes. There are none if something is unsupported.
  std::vector<RegionInfo> regions;
  /// These hold the graph as text, before the passes and after them. The format may change.
  std::string graph_as_read = {}, graph_as_planned = {};
  /// Says why calls will not replay a CUDA graph. It is empty if they are expected to.
  std::string why_not_replayed = {};
};

/// A loaded model. Many threads may call it at once, each on its current stream. Copies share the
/// weights and the buffers.
class TENON_API Program {
 public:
  /// Throws, naming every unsupported operator, unless the file can run. Nothing is unpickled.
  static Program load(const std::string& path, const ProgramOptions& options = {});
  /// Describes a file, also one with unsupported operators.
  static ProgramInfo inspect(const std::string& path, const ProgramOptions& options = {});
  static std::vector<std::string> optimizations();

  const std::vector<TensorInfo>& inputs() const;
  /// Named "0", "1" and so on.
  const std::vector<TensorInfo>& outputs() const;
  Device device() const;

  /// Inputs may have any strides and be on any device, and floating ones may have the file's dtype.
  /// The results are the caller's to keep; one that is None is undefined.
  std::vector<Tensor> run(TensorList inputs) const;
  std::vector<Tensor> operator()(TensorList inputs) const { return run(inputs); }
  /// With the inputs by name.
  std::vector<Tensor> run_named(const std::map<std::string, Tensor>& inputs) const;
  /// Into tensors of the results' shapes and dtypes.
  void run_into(TensorList inputs, TensorList outputs) const;

  /// Runs once, waiting for each region, and returns their times in order.
  std::vector<RegionInfo> profile(TensorList inputs) const;

  /// Returns why calls with inputs like these do not replay a CUDA graph, or an empty string if
  /// nothing has been found against it. The second call of each shape tries the capture.
  std::string why_not_replayed(TensorList inputs) const;

  /// Gives the buffers that calls update, such as a key-value cache, their values from the file.
  void reset() const;

 private:
  struct State;
  explicit Program(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace tenon
