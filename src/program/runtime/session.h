// A session: one set of the buffers that a model's calls update, such as a key-value cache.
#pragma once

#include <tenon/cuda.h>

#include <map>
#include <mutex>

#include "core/os/fork_safe_mutex.h"
#include "program/ir/graph.h"

namespace tenon::program {

/// Describes one storage that calls update.
struct BufferInfo {
  std::string name;
  std::vector<VariableId> views;  ///< These constants of the graph view it.
  Tensor initial;  ///< It holds the file's bytes on the CPU, unless they are all zero.
};

std::vector<BufferInfo> find_buffers(const Graph& graph);

class Session {
 public:
  enum Kind { kFirst, kFurther };

  /// The first session takes over the graph's own buffers. The graph and `infos` must outlive it.
  Session(const Graph& graph, ArrayRef<BufferInfo> infos, Device device, Kind kind);
  /// Shares the buffers of another model's session. Throws unless they have the same names and
  /// sizes.
  Session(const Graph& graph, ArrayRef<BufferInfo> infos, Device device, const Session& other);

  /// Returns the tensors that take the place of the graph's constants.
  const std::map<VariableId, Tensor>& buffers() const { return buffers_; }

  /// Calls that update the buffers take turns, on the host and on the device.
  void take_turn(FunctionRef<void()> work) const;
  void reset() const;

 private:
  struct Memory {
    std::map<std::string, Tensor> storages;
    // A fork waits for a call on the CPU, so the child's buffers are whole. It cannot use a GPU.
    ForkSafeMutex host_turn{ForkSafeMutex::kOuter};
    std::mutex device_turn;
    std::optional<cuda::Stream> last_stream;
  };

  void bind(const Graph& graph);

  const ArrayRef<BufferInfo> infos_;
  const Device device_;
  const std::shared_ptr<Memory> memory_;
  std::map<VariableId, Tensor> buffers_;
};

}  // namespace tenon::program
