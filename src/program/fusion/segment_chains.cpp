// Pointwise operators that make one pass over memory, alone or on the way into a norm.
#include <set>

#include "native/fused/kernel.h"
#include "program/fusion/segment.h"
#include "program/ir/interpreter.h"

namespace tenon::program {
namespace {

using native::Expression;

struct Step {
  const native::Formula* formula;
  ScalarType dtype;
  std::vector<Argument> operands;
};

struct Fused {
  detail::Chain chain;
  std::vector<Argument> inputs;
  std::vector<Node*> parts;
};

class Chains {
 public:
  explicit Chains(const Segmenter& segmenter) : s_(segmenter) {
    for (const Node& node : s_.graph.nodes)
      steps_.push_back(s_.switches[kPointwise] ? step_of(node) : std::nullopt);
  }

  // From the end, so that each chain starts at its result.
  void run() {
    for (int index = static_cast<int>(steps_.size()) - 1; index >= 0; --index) {
      if (steps_[index]) {
        add_chain(index);
      } else if (s_.switches[kNorms]) {
        add_norm(s_.graph.nodes[index]);
      }
    }
  }

 private:
  std::optional<Step> step_of(const Node& node) const {
    if (!s_.can_join(node) || node.operation->aten->formula == nullptr) return std::nullopt;
    const detail::PointwiseStep found = detail::pointwise_step(
        *node.operation->aten,
        resolve(node.arguments, kMeta, [&](Slot slot) { return Value(s_.graph[slot].meta); }));
    // Narrow integers would have to wrap between steps.
    if (found.formula == nullptr || !isFloatingType(found.dtype)) return std::nullopt;
    Step step{found.formula, found.dtype, {}};
    for (const Value& operand : found.operands) {
      step.operands.push_back(Argument::literal(operand));
      const auto* tensor = operand.get_if<Tensor>();
      for (const Slot slot : slots_in(node.arguments)) {
        if (tensor != nullptr && tensor->is_same(s_.graph[slot].meta))
          step.operands.back() = Argument::of(slot);
      }
    }
    return step;
  }

  // The nodes that can be computed on the way to the node `last`: those that only it needs, and
  // that would not be computed again for each element of a broadcast.
  std::set<int> members_of(int last) const {
    std::set<int> members, candidates{last};
    size_t inputs = 1;
    const auto is_member = [&](int reader) { return members.contains(reader); };
    while (!candidates.empty() && members.size() < Expression::kMaxNodes) {
      const int index = candidates.extract(std::prev(candidates.end())).value();
      const std::optional<Step>& step = steps_[index];
      const Node& node = s_.graph.nodes[index];
      if (!step || inputs + step->operands.size() - 1 > Expression::kMaxInputs) continue;
      if (index != last && (step->dtype != step_at(last).dtype ||
                            s_.meta(node).numel() != s_.meta(s_.graph.nodes[last]).numel() ||
                            !std::ranges::all_of(s_.uses.readers(node.result()), is_member)))
        continue;
      members.insert(index);
      inputs += step->operands.size() - 1;
      for (const Argument& operand : step->operands) {
        if (s_.uses.producer(operand.slot) != Uses::kNone)
          candidates.insert(s_.uses.producer(operand.slot));
      }
    }
    return members;
  }

  const Step& step_at(int index) const {
    const std::optional<Step>& step = steps_[index];
    if (!step) fail("internal error: node {} is not pointwise", index);
    return *step;
  }

  Fused fuse(int last) {
    Fused fused{{step_at(last).dtype, {}}, {}, {}};
    std::map<Slot, size_t> places;  // In the expression.
    for (const int index : members_of(last)) {
      const Step& step = step_at(index);
      Expression::Node node{step.formula, {}};
      for (size_t i = 0; i < step.operands.size(); ++i) {
        const Argument& operand = step.operands[i];
        if (operand.slot == kNoSlot || !places.contains(operand.slot)) {
          places[operand.slot] = fused.inputs.size();
          fused.inputs.push_back(operand);
        }
        node.operands[i] = static_cast<uint8_t>(places[operand.slot]);
      }
      fused.parts.push_back(&s_.graph.nodes[index]);
      places[fused.parts.back()->result()] = Expression::kMaxInputs + fused.chain.nodes.size();
      fused.chain.nodes.push_back(node);
      steps_[index].reset();
    }
    return fused;
  }

  const char* backend() const { return s_.device.is_cuda() ? "NVRTC" : "Highway"; }

  void add_chain(int last) {
    Fused fused = fuse(last);
    const auto fill = [chain = fused.chain](const Values& inputs, TensorList results) {
      detail::evaluate(chain, inputs, results[0]);
    };
    Segmenter::replace(fused.parts,
                       {.name = {}, .fill = fill, .kind = "pointwise", .backend = backend()},
                       std::move(fused.inputs));
  }

  std::optional<detail::Norm> norm_of(const Node& node) const {
    const bool centered = node.is("layer_norm");
    if (!(centered || node.is("rms_norm")) || !s_.can_join(node) || !s_.meta(node).is_contiguous())
      return std::nullopt;
    const auto parameter = [&](const Argument& argument, Tensor& value) {
      value = s_.graph.constant_of(argument);
      return argument.is_none() || (value.defined() && value.is_contiguous());
    };
    const double usual = detail::usual_rms_eps(s_.meta(node).scalar_type());
    detail::Norm norm{centered,
                      1,
                      node["eps"].is_none() ? usual : node["eps"].value.toScalar().toDouble(),
                      {},
                      {}};
    for (const int64_t size :
         node["normalized_shape"].as_integers().value_or(std::vector<int64_t>()))
      norm.length *= size;
    if (!parameter(node["weight"], norm.weight) ||
        (centered && !parameter(node["bias"], norm.bias)))
      return std::nullopt;
    return norm;
  }

  void add_norm(Node& node) {
    const std::optional<detail::Norm> found = norm_of(node);
    if (!found) return;
    const Argument input = node["input"];
    const int source = s_.uses.producer(input.slot);
    Operation operation{.name = {}, .kind = "norm", .backend = backend()};
    if (source == Uses::kNone || !steps_[source] || !s_.meta(input).is_contiguous() ||
        step_at(source).dtype != s_.meta(input).scalar_type()) {
      operation.fill = [norm = *found](const Values& a, TensorList results) {
        detail::normalize(norm, a[0].toTensor(), results[0]);
      };
      Segmenter::replace({&node}, std::move(operation), {input});
      return;
    }
    Fused fused = fuse(source);
    operation.fill = [norm = *found, chain = fused.chain](const Values& inputs,
                                                          TensorList results) {
      detail::normalize(norm, chain, inputs, results.size() > 1 ? results[1] : Tensor(),
                        results[0]);
    };
    fused.parts.push_back(&node);
    Node& region = Segmenter::replace(fused.parts, std::move(operation), std::move(fused.inputs));
    if (s_.uses.readers(input.slot).size() > 1) region.results.push_back(input);
    std::swap(region, s_.graph.nodes[source]);  // Before the chain's other readers.
  }

  const Segmenter& s_;
  std::vector<std::optional<Step>> steps_;  // By node, until it joins a region.
};

}  // namespace

void segment_chains(const Segmenter& segmenter) { Chains(segmenter).run(); }

}  // namespace tenon::program
