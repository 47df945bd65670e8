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
  const Aliases aliases(graph);
  std::vector<int> last_read(graph.variables.size());  // By family.
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const Slot slot : slots_in(graph.nodes[index].arguments))
      last_read[aliases.family(slot)] = index;
  }
  std::vector<std::vector<size_t>> rivals;  // For each place, those whose lives overlap its own.
  std::vector<size_t> alive;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    if (!graph.nodes[index].operation->fill) continue;
    std::erase_if(alive, [&](size_t place) { return places_[place].last < index; });
    for (const Slot slot : slots_in(graph.nodes[index].results)) {
      if (aliases.has_output(slot) || alive.size() == kMostAlive) continue;
      for (const size_t other : alive) rivals[other].push_back(places_.size());
      rivals.push_back(alive);
      alive.push_back(places_.size());
      places_.push_back({slot,
                         round_up(static_cast<int64_t>(graph[slot].meta.nbytes()), kAlignment),
                         std::max(index, last_read[aliases.family(slot)])});
    }
  }
  // The largest first, each in the lowest gap that holds it.
  std::vector<size_t> order(places_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t place) { return places_[place].bytes; });
  for (const size_t place : order) {
    std::ranges::sort(rivals[place], {}, [&](size_t rival) { return places_[rival].offset; });
    int64_t offset = 0;
    for (const size_t rival : rivals[place]) {
      const Place& other = places_[rival];
      if (other.offset == kUnplaced) continue;
      if (offset + places_[place].bytes <= other.offset) break;
      offset = std::max(offset, other.offset + other.bytes);
    }
    places_[place].offset = offset;
    bytes_ = std::max(bytes_, offset + places_[place].bytes);
  }
}

std::vector<Tensor> MemoryPlan::allocate(const Graph& graph, Device device) const {
  const Tensor block = empty({bytes_}, TensorOptions(kByte).device(device));
  std::vector<Tensor> views(graph.variables.size());
  for (const Place& place : places_) {
    const Tensor& meta = graph[place.slot].meta;
    views[place.slot] =
        block.view(meta.scalar_type())
            .as_strided(meta.sizes(), meta.strides(), place.offset / meta.element_size());
  }
  return views;
}

}  // namespace tenon::program
