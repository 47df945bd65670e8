// Running a model that torch.export.save wrote. Link tenon::program.
#pragma once

#include <tenon/tensor.h>

#include <map>
#include <memory>
#include <string>

namespace tenon {

class Program;
namespace detail {
struct TracedGraph;
}

struct ProgramOptions {
  Device device = kCPU;
  /// The model runs in this floating dtype, as after PyTorch's model.to(dtype). The default is the
  /// file's.
  std::optional<ScalarType> dtype = std::nullopt;
  /// These optimisations are left out. Program::optimizations() lists the names.
  std::vector<std::string> disable = {};
  /// Plans are kept for this many sets of input shapes.
  size_t cached_shapes = 8;
};

/// Says where a program's weights come from.
struct WeightOptions {
  /// The weights are mapped from the file instead of read, so that processes share their pages. The
  /// file must then not be overwritten while the program loads or lives.
  bool map = false;
  /// Weights that equal one of this program's are shared with it. It need only outlive the load.
  const Program* share_with = nullptr;
};

/// Says what a model's linear layers are rounded to as it loads. docs/quantization.md compares the
/// forms.
enum class Quantization { kNone, kInt8, kInt4, kFloat8 };

/// Describes an input, an output or a weight. A number counts as a tensor of no dimensions.
struct TensorInfo {
  std::string name;
  std::optional<ScalarType> dtype;  ///< It is empty for an output that is None.
  /// These are the sizes at export, with -1 where one depends on data.
  std::vector<int64_t> example;
  std::vector<bool> dynamic;  ///< It says for each dimension whether its size may vary.
};

/// Describes what a model returns, or a part of that. A class with named fields, such as a named
/// tuple or a dataclass, counts as a dictionary.
struct OutputTree {
  enum Kind { kOutput, kTuple, kList, kDictionary };

  Kind kind = kTuple;
  std::string name;   ///< This is its key, if it is in a dictionary.
  size_t output = 0;  ///< This is the position of an output among the results of a run.
  std::vector<OutputTree> children;
};

/// Describes a region, which is a group of operators that run as one step.
struct RegionInfo {
  /// The kind is "convolution", "product", "attention", "pointwise", "norm" or "operator".
  std::string kind;
  std::string backend;
  /// A layer with a quantised weight is named after its form, as in "linear.int4".
  std::vector<std::string> operators;
  std::string origin;  ///< The operators came from the module with this path.
  double seconds = 0;  ///< Only Program::profile() sets it.
};

/// Returns the norm of the difference over the norm of `expected`. It leaves out the places at
/// which both are NaN, or the same infinity, or the lowest number of their dtypes, as in a mask.
TENON_API double relative_error(const Tensor& actual, const Tensor& expected);

struct RegionError {
  RegionInfo region;
  double error = 0;  ///< This is the relative_error() of one of its results.
};

/// Describes a file, and how Tenon would run it.
struct ProgramInfo {
  std::string torch_version;
  std::vector<TensorInfo> inputs, outputs, weights;
  /// This lists what keeps the file from running, such as operators that Tenon lacks.
  std::vector<std::string> unsupported;
  /// Tenon cannot read these conditions on the inputs. Each is listed in `unsupported` too.
  std::vector<std::string> unchecked_guards;
  /// The regions are those for inputs of the example's sizes. There are none if something is
  /// unsupported.
  std::vector<RegionInfo> regions;
  /// These hold the graph as text, before the passes and after them. The format may change.
  std::string graph_as_read = {}, graph_as_planned = {};
  /// Says why calls will not replay a CUDA graph. It is empty if they are expected to.
  std::string why_not_replayed = {};
};

/// A Program is a loaded model. Many threads may call it at once, each on its current stream.
/// Copies share the weights and the buffers.
class TENON_API Program {
 public:
  /// Loads a .pt2 file, without unpickling anything. If the model cannot run, it throws an error
  /// that names every unsupported operator.
  static Program load(const std::string& path, const ProgramOptions& options = {});
  static Program load(const std::string& path, const ProgramOptions& options,
                      const WeightOptions& weights);
  static Program load(const std::string& path, const ProgramOptions& options,
                      const WeightOptions& weights, Quantization quantization);
  /// Loads the bytes of a .pt2 file, which need only outlive the call. They cannot be mapped.
  static Program load_from_memory(const void* data, size_t size, const ProgramOptions& options = {},
                                  const WeightOptions& weights = {},
                                  Quantization quantization = Quantization::kNone);
  /// Describes a file, even one with unsupported operators. It reads no large weights.
  static ProgramInfo inspect(const std::string& path, const ProgramOptions& options = {});
  static ProgramInfo inspect(const std::string& path, const ProgramOptions& options,
                             Quantization quantization);
  /// Returns the names that ProgramOptions::disable takes.
  static std::vector<std::string> optimizations();

  const std::vector<TensorInfo>& inputs() const;
  /// The outputs are named "0", "1" and so on.
  const std::vector<TensorInfo>& outputs() const;
  /// Returns the names and the nesting that the model gave its outputs.
  const OutputTree& output_tree() const;
  Device device() const;

  /// Runs the model. Inputs may have any strides and be on any device, and floating ones may have
  /// the file's dtype. The results are the caller's to keep. A result that is None is an undefined
  /// tensor.
  std::vector<Tensor> run(TensorList inputs) const;
  std::vector<Tensor> operator()(TensorList inputs) const { return run(inputs); }
  /// Runs the model on inputs that are given by name.
  std::vector<Tensor> run_named(const std::map<std::string, Tensor>& inputs) const;
  /// Runs the model, and writes into `outputs`, which must have the results' shapes and dtypes.
  void run_into(TensorList inputs, TensorList outputs) const;

  /// Runs the model once, waiting for each region, and returns the regions in order with their
  /// times.
  std::vector<RegionInfo> profile(TensorList inputs) const;

  /// Runs this program and `reference`, which is the same file loaded with other options, on copies
  /// of the inputs and with new buffers. Returns in order the regions whose results both compute.
  /// The reference's results are all kept on the host meanwhile.
  std::vector<RegionError> compare(const Program& reference, TensorList inputs) const;

  /// Returns why calls with inputs like these do not replay a CUDA graph, or an empty string if
  /// nothing has been found against it. The second call of each shape tries the capture.
  std::string why_not_replayed(TensorList inputs) const;

  /// Returns a program that shares this one's weights and plans, but has buffers of its own, which
  /// start from the file's values. Sessions run side by side. Where the model returns an input that
  /// it has written, such as a cache, a session returns that tensor itself rather than a copy.
  Program session() const;
  /// Returns a session that updates the buffers of `other`, which may be another export of the
  /// model, as a token's is of a prompt's. Throws unless the buffers have the same names and
  /// shapes.
  Program session(const Program& other) const;

  /// Restores the file's values in the buffers that calls update, such as a key-value cache.
  void reset() const;

 private:
  friend struct detail::TracedGraph;
  struct State;
  explicit Program(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace tenon
