#include "program/runtime/session.h"

#include <tenon/functions.h>

#include "core/os/mapped_file.h"
#include "program/ir/aliases.h"
#include "program/ir/layout.h"

namespace tenon::program {
namespace {

Tensor bytes_of(const Graph& graph, const BufferInfo& info) {
  return whole_storage(graph[info.views[0]].constant).view(kByte);
}

// On the CPU, an empty cache takes memory only as it fills.
Tensor new_storage(const BufferInfo& info, const Tensor& model) {
  if (info.initial.defined()) return empty_like(model).copy_(info.initial);
  return model.is_cpu() && model.numel() >= detail::kLeastMappedZeros
             ? detail::map_file(nullptr, 0, model.numel())
             : zeros_like(model);
}

}  // namespace

std::vector<BufferInfo> find_buffers(const Graph& graph) {
  const Aliases aliases(graph);
  std::vector<BufferInfo> infos;
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    if (!graph[id].constant.defined() || !aliases.is_written(id)) continue;
    const auto known = std::ranges::find_if(infos, [&](const BufferInfo& info) {
      return graph[info.views[0]].constant.is_alias_of(graph[id].constant);
    });
    if (known != infos.end()) {
      known->views.push_back(id);
      continue;
    }
    std::string name = graph[id].name;
    while (std::ranges::count(infos, name, &BufferInfo::name) > 0) name += "'";
    BufferInfo& info = infos.emplace_back(BufferInfo{name, {id}, {}});
    const Tensor bytes = bytes_of(graph, info);
    if (bytes.any().item().toBool())
      info.initial = bytes.to(TensorOptions(kCPU), false, /*copy=*/true);
  }
  return infos;
}

Session::Session(const Graph& graph, ArrayRef<BufferInfo> infos, Device device, Kind kind)
    : infos_(infos), device_(device), memory_(std::make_shared<Memory>()) {
  for (const BufferInfo& info : infos) {
    const Tensor own = bytes_of(graph, info);
    memory_->storages[info.name] = kind == kFirst ? own : new_storage(info, own);
  }
  bind(graph);
  take_turn([] {});  // A call on another stream then waits for the contents.
}

Session::Session(const Graph& graph, ArrayRef<BufferInfo> infos, Device device,
                 const Session& other)
    : infos_(infos), device_(device), memory_(other.memory_) {
  TENON_CHECK(device == other.device_ && infos.size() == other.infos_.size(),
              "expected a program that updates {} buffers on {}, got one that updates {} on {}",
              infos.size(), device.str(), other.infos_.size(), other.device_.str());
  for (const BufferInfo& info : infos) {
    const auto* theirs = std::ranges::find(other.infos_, info.name, &BufferInfo::name);
    TENON_CHECK(theirs != other.infos_.end(), "the other program has no buffer {}", info.name);
    const Tensor &own = graph[info.views[0]].constant, &given = other.buffers_.at(theirs->views[0]);
    TENON_CHECK(own.scalar_type() == given.scalar_type() && own.sizes() == given.sizes() &&
                    own.strides() == given.strides() && storage_size(own) == storage_size(given),
                "expected the other program's buffer {} to be {} of shape {} in the same layout, "
                "got {} of shape {}",
                info.name, own.scalar_type(), own.sizes(), given.scalar_type(), given.sizes());
  }
  bind(graph);
}

void Session::bind(const Graph& graph) {
  for (const BufferInfo& info : infos_) {
    for (const VariableId id : info.views) {
      const Tensor& model = graph[id].constant;
      buffers_[id] = memory_->storages.at(info.name)
                         .narrow(0, 0, storage_size(model) * model.element_size())
                         .view(model.scalar_type())
                         .as_strided(model.sizes(), model.strides(), model.storage_offset());
    }
  }
}

void Session::take_turn(FunctionRef<void()> work) const {
  if (infos_.empty()) return work();
  if (device_.is_cpu()) {
    const std::lock_guard lock(memory_->host_turn);
    return work();
  }
  const std::lock_guard lock(memory_->device_turn);
  if (!fused::is_capturing(device_)) {
    if (memory_->last_stream) cuda::Stream::current().wait(*memory_->last_stream);
    memory_->last_stream = cuda::Stream::current();
  }
  work();
}

void Session::reset() const {
  take_turn([&] {
    for (const BufferInfo& info : infos_) {
      const Tensor& storage = memory_->storages.at(info.name);
      if (info.initial.defined()) {
        storage.copy_(info.initial);
      } else {
        storage.zero_();
      }
    }
  });
}

}  // namespace tenon::program
