#include "program/runtime/staging.h"

#include <tenon/functions.h>
#include <tenon/tensor_operators.h>

#include <numeric>

#include "core/dtypes.h"
#include "core/overlap.h"
#include "core/shape.h"
#include "program/ir/aliases.h"
#include "program/ir/layout.h"
#include "program/runtime/sharing.h"
#include "program/shapes/layout_check.h"

namespace tenon::program {
namespace {

// Calls `take` with each pair of inputs, one of them written, whose address ranges meet.
void for_each_possible_conflict(ArrayRef<InputUse> uses, TensorList inputs,
                                FunctionRef<void(size_t, size_t)> take) {
  for (size_t written = 0; written < inputs.size(); ++written) {
    for (size_t other = 0; uses[written].written && other < inputs.size(); ++other) {
      if (other != written && !(uses[other].written && other < written) &&
          overlap_between(inputs[written], inputs[other]) != Overlap::kNone)
        take(written, other);
    }
  }
}

// Returns the groups of inputs that see each other's writes. Most groups have one member.
std::vector<std::vector<size_t>> groups_of(ArrayRef<InputUse> uses, TensorList inputs) {
  std::vector<size_t> labels(inputs.size());
  std::iota(labels.begin(), labels.end(), 0);
  for_each_possible_conflict(uses, inputs, [&](size_t written, size_t other) {
    if (share_elements(inputs[written], inputs[other]))
      std::ranges::replace(labels, size_t{labels[other]}, size_t{labels[written]});
  });
  std::vector<std::vector<size_t>> groups(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) groups[labels[i]].push_back(i);
  std::erase(groups, std::vector<size_t>());
  return groups;
}

// Each call from Python borrows the caller's memory anew, so only the address shows that.
bool is_the_input(const Tensor& staged, const Tensor& input) {
  return staged.device() == input.device() && staged.data_ptr() == input.data_ptr();
}

// Copies an input, and throws if a finite element of it became infinite.
void narrow_input(const Tensor& out, const Tensor& input, const std::string& name) {
  const Tensor source = input.to(out.device());
  fused::cast_into(out, source);
  if (largest_finite(out.scalar_type()) * 2 > largest_finite(input.scalar_type())) return;
  _assert_async((out.isinf() == source.isinf()).all(),
                fmt::format("the input {} has a value that {} cannot hold; load the model in "
                            "bfloat16, or in the file's dtype",
                            name, shown(out.scalar_type())));
}

}  // namespace

std::vector<InputUse> input_uses(const Graph& graph) {
  const Aliases aliases(graph);
  std::vector<bool> layout_read(graph.variables.size());
  for (const Node& node : graph.nodes) {
    for (const VariableId id : layout_read_by(node)) layout_read[aliases.set_of(id)] = true;
  }
  std::vector<InputUse> uses;
  uses.reserve(graph.inputs.size());
  for (const VariableId id : graph.inputs)
    uses.push_back({aliases.is_written(id), layout_read[aliases.set_of(id)], aliases.is_pinned(id),
                    graph[id].is_resident});
  return uses;
}

void Staging::append_to_key(CacheKey& key, ArrayRef<InputUse> uses, TensorList inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!uses[i].layout_read) continue;
    key.append(inputs[i].strides());
    key.append({inputs[i].storage_offset(), storage_size(inputs[i])});
  }
  for_each_possible_conflict(uses, inputs, [&](size_t written, size_t other) {
    key.append({static_cast<int64_t>(written), static_cast<int64_t>(other),
                bytes_between(inputs[written], inputs[other])});
    for (const Tensor& input : {inputs[written], inputs[other]}) {
      key.append(input.strides());
      key.push_back(static_cast<int64_t>(input.scalar_type()));
    }
  });
}

Staging::Staging(const Model& model, ArrayRef<InputUse> uses, TensorList inputs, Device device)
    : device_(device) {
  const Graph& graph = model.graph;
  for (size_t i = 0; i < inputs.size(); ++i)
    placements_.push_back({.name = graph[graph.inputs[i]].name,
                           .sizes = inputs[i].sizes(),
                           .strides = {},
                           .use = uses[i]});
  for (const std::vector<size_t>& group : groups_of(uses, inputs)) {
    const Variable& first = graph[graph.inputs[group[0]]];
    if (group.size() > 1) {
      place_together(model, group, inputs);
    } else if (first.is_tensor) {
      place_alone(group[0], first, model.examples[group[0]], inputs[group[0]]);
    } else {
      placements_[group[0]].number = inputs[group[0]].item<int64_t>();
    }
  }
}

void Staging::place_alone(size_t index, const Variable& variable, const ExampleInput& example,
                          const Tensor& input) {
  Placement& placement = placements_[index];
  placement.strides = strides_in_order(input.sizes(), variable.order);
  if (placement.use.layout_read) {
    // The graph may hold the example's strides and offset as literals.
    const bool has_gaps = !same_strides(variable.example, example.strides,
                                        strides_in_order(variable.example, variable.order));
    TENON_CHECK(!has_gaps || same_strides(input.sizes(), input.strides(), example.strides),
                "expected the input {} to have the strides {} of the example, as the model reads "
                "them; got {}",
                placement.name, example.strides, input.strides());
    if (has_gaps) placement.strides = input.strides();
    placement.offset = std::max<int64_t>(example.offset, 0);
    placement.whole_storage = input.storage_offset() == placement.offset &&
                              same_strides(input.sizes(), input.strides(), placement.strides);
  }
  const int64_t elements = placement.whole_storage
                               ? storage_size(input)
                               : placement.offset + span_of(placement.sizes, placement.strides);
  blocks_.push_back({variable.dtype, elements, {index}});
}

// Inputs that overlap keep their strides and their distances, in one block.
void Staging::place_together(const Model& model, const std::vector<size_t>& group,
                             TensorList inputs) {
  const auto variable = [&](size_t index) -> const Variable& {
    return model.graph[model.graph.inputs[index]];
  };
  const size_t lowest = std::ranges::min(
      group, {}, [&](size_t index) { return bytes_between(inputs[group[0]], inputs[index]); });
  const auto require = [&](bool holds, const char* obstacle) {
    TENON_CHECK(holds,
                "the inputs {} and {} share memory that the model writes, which Tenon cannot "
                "follow {}; pass tensors that do not overlap",
                variable(group[0]).name, variable(group[1]).name, obstacle);
  };
  require(!model.decomposed,
          "after run_decompositions(), as the file no longer says when the writes happen");
  Block block{variable(lowest).dtype, 0, group};
  for (const size_t index : group) {
    Placement& placement = placements_[index];
    require(variable(index).is_tensor && variable(index).dtype == block.dtype &&
                model.examples[index].dtype == model.examples[lowest].dtype &&
                inputs[index].scalar_type() == inputs[lowest].scalar_type() && placement.use.pinned,
            "where they have different dtypes");
    require(!placement.use.layout_read, "where it reads their strides too");
    placement.strides = inputs[index].strides();
    placement.offset = bytes_between(inputs[lowest], inputs[index]) / inputs[index].element_size();
    block.elements =
        std::max(block.elements, placement.offset + span_of(placement.sizes, placement.strides));
  }
  blocks_.push_back(std::move(block));
}

void Staging::allocate(const Block& block, Device device, Values& staged) const {
  const Tensor memory = empty({block.elements}, TensorOptions(block.dtype).device(device));
  for (const size_t index : block.inputs) {
    const Placement& placement = placements_[index];
    staged[index] = memory.as_strided(placement.sizes, placement.strides, placement.offset);
  }
}

Values Staging::numbers() const {
  Values staged;
  for (const Placement& placement : placements_) staged.push_back(placement.number);
  return staged;
}

Values Staging::allocate(Device device, TensorList bound) const {
  Values staged = numbers();
  for (const Block& block : blocks_) {
    if (!bound.empty() && can_bind(block, bound)) {
      staged[block.inputs[0]] = bound[block.inputs[0]].alias();
    } else {
      allocate(block, device, staged);
    }
  }
  return staged;
}

bool Staging::can_bind(const Block& block, TensorList inputs) const {
  const size_t index = block.inputs[0];
  const InputUse& use = placements_[index].use;
  return block.inputs.size() == 1 && (use.written || use.resident) &&
         is_in_place(block, index, inputs[index]);
}

CacheKey Staging::bindable_addresses(TensorList inputs) const {
  CacheKey addresses;
  for (const Block& block : blocks_) {
    if (can_bind(block, inputs))
      addresses.append({static_cast<int64_t>(block.inputs[0]),
                        reinterpret_cast<intptr_t>(inputs[block.inputs[0]].data_ptr())});
  }
  return addresses;
}

bool Staging::has_resident_inputs() const {
  return std::ranges::any_of(placements_, [](const Placement& each) { return each.use.resident; });
}

void Staging::copy_in(size_t index, const Tensor& input, const Tensor& staged) const {
  const Placement& placement = placements_[index];
  Tensor from = input, to = staged;
  if (placement.whole_storage) {
    from = whole_storage(input);
    to = whole_storage(staged);
  }
  // An expanded input that keeps its strides has one element to copy for each repeat.
  for (int64_t dim = 0; dim < to.dim(); ++dim) {
    if (to.stride(dim) != 0 || to.size(dim) <= 1) continue;
    from = from.narrow(dim, 0, 1);
    to = to.narrow(dim, 0, 1);
  }
  const ScalarType dtype = to.scalar_type();
  if (isFloatingType(dtype) && largest_finite(dtype) < largest_finite(from.scalar_type())) {
    narrow_input(to, from, placement.name);
  } else {
    to.copy_(from);
  }
}

void Staging::copy_in(TensorList inputs, const Values& staged) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto* tensor = staged[i].get_if<Tensor>();
    if (tensor != nullptr && !is_the_input(*tensor, inputs[i])) copy_in(i, inputs[i], *tensor);
  }
}

bool Staging::is_in_place(const Block& block, size_t index, const Tensor& input) const {
  const Placement& placement = placements_[index];
  return input.device() == device_ && input.scalar_type() == block.dtype && !input.is_conj() &&
         same_strides(input.sizes(), input.strides(), placement.strides) &&
         (!placement.use.layout_read || placement.whole_storage);
}

Values Staging::stage(TensorList inputs) const {
  Values staged = numbers();
  for (const Block& block : blocks_) {
    const bool in_place = std::ranges::all_of(
        block.inputs, [&](size_t index) { return is_in_place(block, index, inputs[index]); });
    if (!in_place) allocate(block, device_, staged);
    for (const size_t index : block.inputs) {
      if (in_place) {
        staged[index] = inputs[index].alias();
      } else {
        copy_in(index, inputs[index], staged[index].toTensor());
      }
    }
  }
  return staged;
}

void Staging::copy_back(TensorList inputs, const Values& staged) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!placements_[i].use.written || is_the_input(staged[i].toTensor(), inputs[i])) continue;
    if (placements_[i].whole_storage) {
      whole_storage(inputs[i]).copy_(whole_storage(staged[i].toTensor()));
    } else {
      inputs[i].copy_(staged[i].toTensor());
    }
  }
}

}  // namespace tenon::program
