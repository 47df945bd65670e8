#include "program/runtime/memory_plan.h"

#include <tenon/functions.h>

#include <numeric>

#include "core/shape.h"
#include "program/ir/aliases.h"

namespace tenon::program {
namespace {

constexpr int64_t kAlignment = 256;  // Vendors keep their fastest kernels for such addresses.

// Planning takes time in proportion to this. Further results are allocated as they come.
constexpr size_t kMostAlive = 256;

}  // namespace

MemoryPlan::MemoryPlan(const Graph& graph) {
  if (graph.is_generic) return;
  const Aliases aliases(graph);
  std::vector<int> last_read(graph.variables.size());  // Each alias set has an entry.
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const VariableId id : variables_in(graph.nodes[index].arguments))
      last_read[aliases.set_of(id)] = index;
  }
  // Each buffer conflicts with those whose live ranges overlap its own.
  std::vector<std::vector<size_t>> conflicts;
  std::vector<size_t> alive;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    if (graph.nodes[index].as<Region>() == nullptr) continue;
    std::erase_if(alive, [&](size_t buffer) { return buffers_[buffer].last < index; });
    for (const VariableId id : variables_in(graph.nodes[index].results)) {
      if (aliases.has_output(id) || alive.size() == kMostAlive) continue;
      for (const size_t other : alive) conflicts[other].push_back(buffers_.size());
      conflicts.push_back(alive);
      alive.push_back(buffers_.size());
      buffers_.push_back({id, round_up(static_cast<int64_t>(graph[id].meta.nbytes()), kAlignment),
                          std::max(index, last_read[aliases.set_of(id)])});
    }
  }
  // The largest buffers go first, each into the lowest gap that holds it.
  std::vector<size_t> order(buffers_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t buffer) { return buffers_[buffer].bytes; });
  for (const size_t buffer : order) {
    std::ranges::sort(conflicts[buffer], {},
                      [&](size_t other_buffer) { return buffers_[other_buffer].offset; });
    int64_t offset = 0;
    for (const size_t other_buffer : conflicts[buffer]) {
      const Buffer& other = buffers_[other_buffer];
      if (other.offset == kUnplaced) continue;
      if (offset + buffers_[buffer].bytes <= other.offset) break;
      offset = std::max(offset, other.offset + other.bytes);
    }
    buffers_[buffer].offset = offset;
    bytes_ = std::max(bytes_, offset + buffers_[buffer].bytes);
  }
}

std::vector<Tensor> MemoryPlan::allocate(const Graph& graph, Device device) const {
  const Tensor block = empty({bytes_}, TensorOptions(kByte).device(device));
  std::vector<Tensor> views(graph.variables.size());
  for (const Buffer& buffer : buffers_) {
    const Tensor& meta = graph[buffer.id].meta;
    views[buffer.id] =
        block.view(meta.scalar_type())
            .as_strided(meta.sizes(), meta.strides(), buffer.offset / meta.element_size());
  }
  return views;
}

}  // namespace tenon::program
