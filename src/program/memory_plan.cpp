#include "program/memory_plan.h"

#include <tenon/functions.h>

#include "core/shape.h"
#include "program/aliases.h"

namespace tenon::program {
namespace {

constexpr int64_t kAlignment = 256;  // Vendors keep their fastest kernels for such addresses.

}  // namespace

MemoryPlan::MemoryPlan(const Graph& graph) {
  const Aliases aliases(graph);
  std::vector<int> last_read(graph.variables.size());  // By family.
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const Slot slot : slots_in(graph.nodes[index].arguments))
      last_read[aliases.family(slot)] = index;
  }
  std::vector<Place> wanted;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    if (!graph.nodes[index].operation->fill) continue;
    for (const Slot slot : slots_in(graph.nodes[index].results)) {
      if (aliases.has_output(slot)) continue;
      wanted.push_back({slot, round_up(static_cast<int64_t>(graph[slot].meta.nbytes()), kAlignment),
                        index, std::max(index, last_read[aliases.family(slot)])});
    }
  }
  // The largest first, each in the lowest gap that holds it. places_ stays sorted by offset.
  std::ranges::stable_sort(wanted, std::greater(), &Place::bytes);
  for (Place& place : wanted) {
    for (const Place& other : places_) {
      if (other.last < place.first || other.first > place.last) continue;
      if (place.offset + place.bytes <= other.offset) break;
      place.offset = std::max(place.offset, other.offset + other.bytes);
    }
    places_.insert(std::ranges::upper_bound(places_, place.offset, {}, &Place::offset), place);
    bytes_ = std::max(bytes_, place.offset + place.bytes);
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
