// Pointwise operators that make one pass over memory, alone or on the way into a norm.
#include <map>
#include <set>

#include "core/dtypes.h"
#include "program/fusion/fusion.h"
#include "program/ir/interpreter.h"

namespace tenon::program {
namespace {

using fused::Chain;

struct Step {
  const native::Formula* formula;  // It is null for a cast, which passes its operand on.
  ScalarType dtype;
  std::vector<Argument> operands;
  bool loads_exactly;  // Casting the operands to `dtype` rounds none, so a wider chain would do.
};

struct FusedChain {
  Chain chain;
  std::vector<Argument> inputs;
  std::vector<Node*> parts;
};

class Chains {
 public:
  explicit Chains(const Fuser& fuser) : fuser_(fuser), graph_(fuser.graph) {
    for (const Node& node : graph_.nodes)
      steps_.push_back(fuser.switches[kPointwise] ? step_of(node) : std::nullopt);
  }

  // Walks backwards, so that each chain grows from its result.
  void run() {
    for (int index = static_cast<int>(steps_.size()) - 1; index >= 0; --index) {
      if (steps_[index]) {
        const std::set<int> members = members_of(index, /*mixes_dtypes=*/true);
        if (members.size() == 1 && graph_.nodes[index].is(Op::_to_copy)) continue;
        if (try_piecewise(members) || (members.size() == 1 && try_norm_and_sum(index))) continue;
        FusedChain fused = take_chain(members);
        Fuser::replace(fused.parts, fused::pointwise(std::move(fused.chain)),
                       std::move(fused.inputs));
      } else if (graph_.nodes[index].is(Op::cat)) {
        add_concatenation(graph_.nodes[index]);
      } else if (fuser_.switches[kNorms]) {
        add_norm(graph_.nodes[index]);
      }
    }
  }

 private:
  std::optional<Step> step_of_conversion(const Node& node) const {
    const ScalarType from = fuser_.meta(node.arguments[0]).scalar_type();
    const ScalarType to = fuser_.meta(node).scalar_type();
    // Such a cast ends a quantisation. It rounds on purpose, so it can only end a chain.
    if (isFloatingType(from) && (to == kChar || to == kByte))
      return Step{nullptr, from, {node.arguments[0]}, true};
    if (!isFloatingType(from) || compute_dtype(from) != compute_dtype(to)) return std::nullopt;
    return Step{nullptr, holds_exactly(to, from) ? to : from, {node.arguments[0]}, true};
  }

  // A model that narrows a value and then computes in a wider dtype wants to see it rounded.
  bool rounds_on_purpose(int index, int reader) const {
    const Node& node = graph_.nodes[index];
    const ScalarType dtype = fuser_.meta(node).scalar_type();
    return node.is(Op::_to_copy) && step_at(index).dtype != dtype &&
           (step_at(reader).dtype != dtype || !graph_.nodes[reader].is_pointwise());
  }

  std::optional<Step> step_of(const Node& node) const {
    if (node.is(Op::_to_copy) && fuser_.can_join(node)) return step_of_conversion(node);
    const auto* cast = node.as<Cast>();
    if (!fuser_.can_join(node) || (cast == nullptr && !node.is_pointwise())) return std::nullopt;
    const Values arguments =
        resolve(node.arguments, kMeta, [&](VariableId id) { return Value(graph_[id].meta); });
    const fused::PointwiseStep lowered =
        cast != nullptr ? fused::lower_cast(arguments[0].toTensor(), cast->dtype)
                        : fused::lower_pointwise(*node.row(), arguments);
    // Narrow integers would have to wrap between steps.
    if (!isFloatingType(lowered.dtype)) return std::nullopt;
    Step step{lowered.formula, lowered.dtype, {}, true};
    for (const Value& operand : lowered.operands) {
      step.operands.push_back(Argument::literal(operand));
      const auto* tensor = operand.get_if<Tensor>();
      if (tensor == nullptr) continue;
      const ScalarType dtype = tensor->scalar_type();
      step.loads_exactly &=
          dtype == kBool || (isFloatingType(dtype) && holds_exactly(step.dtype, dtype));
      for (const VariableId id : variables_in(node.arguments)) {
        if (tensor->is_same(graph_[id].meta)) step.operands.back() = Argument::of(id);
      }
    }
    return step;
  }

  const Step& step_at(int index) const {
    const std::optional<Step>& step = steps_[index];
    if (!step) fail_internally("node {} is not pointwise", index);
    return *step;
  }

  // Steps of different dtypes can share a chain that runs in their common compute dtype.
  bool can_mix(const Step& step, const std::set<int>& members) const {
    return step.loads_exactly && std::ranges::all_of(members, [&](int member) {
             const Step& other = step_at(member);
             return other.loads_exactly && compute_dtype(other.dtype) == compute_dtype(step.dtype);
           });
  }

  // A node can be computed on the way to `last` if only the chain needs it, and if a broadcast
  // would not compute it again for each element.
  bool can_add(int index, int last, const std::set<int>& members, bool mixes_dtypes) const {
    const Node& node = graph_.nodes[index];
    const Step& step = step_at(index);
    const auto has_its_dtype = [&](int member) { return step_at(member).dtype == step.dtype; };
    const auto takes_it = [&](int reader) {
      return members.contains(reader) && !rounds_on_purpose(index, reader) &&
             fuser_.may_skip_rounding(node, graph_.nodes[reader]);
    };
    return (std::ranges::all_of(members, has_its_dtype) ||
            (mixes_dtypes && can_mix(step, members))) &&
           fuser_.meta(node).numel() == fuser_.meta(graph_.nodes[last]).numel() &&
           std::ranges::all_of(fuser_.uses.readers(node.result()), takes_it);
  }

  std::set<int> members_of(int last, bool mixes_dtypes) const {
    std::set<int> members, candidates{last};
    size_t inputs = 1;
    while (!candidates.empty() && members.size() < Chain::kMaxSteps) {
      const int index = candidates.extract(std::prev(candidates.end())).value();
      const std::optional<Step>& step = steps_[index];
      if (!step || inputs + step->operands.size() - 1 > Chain::kMaxInputs) continue;
      if (index != last && !can_add(index, last, members, mixes_dtypes)) continue;
      members.insert(index);
      inputs += step->operands.size() - 1;
      for (const Argument& operand : step->operands) {
        if (const int producer = fuser_.uses.producer(operand.id); producer != Uses::kNone)
          candidates.insert(producer);
      }
    }
    return members;
  }

  // The chain reads `stand_ins` in place of the variables that are their keys.
  FusedChain chain_of(const std::set<int>& members,
                      const std::map<VariableId, Argument>& stand_ins = {}) const {
    FusedChain fused{{step_at(*members.begin()).dtype, {}}, {}, {}};
    std::map<VariableId, size_t> positions;  // These count as in Chain::Step::operands.
    for (const int index : members) {
      const Step& step = step_at(index);
      if (step.dtype != fused.chain.dtype) fused.chain.dtype = compute_dtype(step.dtype);
      Chain::Step lowered{step.formula, {}};
      for (size_t i = 0; i < step.operands.size(); ++i) {
        const auto stand_in = stand_ins.find(step.operands[i].id);
        const Argument& operand = stand_in != stand_ins.end() ? stand_in->second : step.operands[i];
        if (operand.id == kNoVariable || !positions.contains(operand.id)) {
          positions[operand.id] = fused.inputs.size();
          fused.inputs.push_back(operand);
        }
        lowered.operands[i] = static_cast<uint8_t>(positions[operand.id]);
      }
      Node& node = graph_.nodes[index];
      fused.parts.push_back(&node);
      positions[node.result()] = step.formula != nullptr
                                     ? Chain::kMaxInputs + fused.chain.steps.size()
                                     : lowered.operands[0];
      if (step.formula != nullptr) fused.chain.steps.push_back(lowered);
    }
    return fused;
  }

  FusedChain take_chain(const std::set<int>& members) {
    FusedChain fused = chain_of(members);
    for (const int index : members) steps_[index].reset();
    return fused;
  }

  // Whether a chain can read a node's pieces instead of its result. Each piece costs a launch.
  bool is_cat_for(const Node& node, const std::set<int>& members) const {
    constexpr size_t kMostPieces = 4;
    if (!node.is(Op::cat) || !fuser_.can_join(node) || node["dim"].kind != Argument::kLiteral)
      return false;
    const Tensor whole = fuser_.meta(node);
    const std::vector<Argument>& pieces = node["tensors"].items;
    const auto is_a_part = [&](const Argument& piece) {
      const Tensor part = fuser_.meta(piece);
      return part.defined() && part.numel() > 0 && part.scalar_type() == whole.scalar_type() &&
             graph_.is_fixed(piece, node["dim"].value.toScalar().toLong());
    };
    return pieces.size() > 1 && pieces.size() <= kMostPieces &&
           std::ranges::all_of(pieces, is_a_part) &&
           whole.sizes() == fuser_.meta(graph_.nodes[*members.rbegin()]).sizes() &&
           std::ranges::all_of(fuser_.uses.readers(node.result()),
                               [&](int reader) { return members.contains(reader); });
  }

  int cat_read_by(const std::set<int>& members) const {
    for (const int member : members) {
      for (const Argument& operand : step_at(member).operands) {
        const int producer = fuser_.uses.producer(operand.id);
        if (producer != Uses::kNone && is_cat_for(graph_.nodes[producer], members)) return producer;
      }
    }
    return Uses::kNone;
  }

  // Whether the node that makes a piece of a `cat`, as a negation does, can join the chain too.
  bool can_add_piece(int index, int cat, const std::set<int>& members) const {
    if (index == Uses::kNone || !steps_[index] || members.size() == Chain::kMaxSteps) return false;
    const Node& node = graph_.nodes[index];
    const auto takes_it = [&](int reader) {
      return fuser_.may_skip_rounding(node, graph_.nodes[reader]);
    };
    return node.is_pointwise() && step_at(index).operands.size() == 1 &&
           fuser_.uses.only_reader(node.result()) == cat && can_mix(step_at(index), members) &&
           std::ranges::all_of(fuser_.uses.readers(graph_.nodes[cat].result()), takes_it);
  }

  bool try_piecewise(const std::set<int>& members) {
    const int cat = cat_read_by(members);
    if (cat == Uses::kNone) return false;
    const Node& joining = graph_.nodes[cat];
    const int64_t rank = fuser_.meta(joining).dim();
    const int64_t dim = (joining["dim"].value.toScalar().toLong() + rank) % rank - rank;
    std::set<int> replaced = members;
    replaced.insert(cat);
    std::vector<fused::Piece> pieces;
    std::vector<Argument> inputs;
    for (const Argument& piece : joining["tensors"].items) {
      std::set<int> own = members;
      const int producer = fuser_.uses.producer(piece.id);
      if (can_add_piece(producer, cat, members)) own.insert(producer);
      FusedChain fused = chain_of(own, {{joining.result(), piece}});
      pieces.push_back({std::move(fused.chain), fused.inputs.size(), fuser_.meta(piece).size(dim)});
      inputs.insert(inputs.end(), fused.inputs.begin(), fused.inputs.end());
      replaced.merge(own);
    }
    std::vector<Node*> parts;
    for (const int index : replaced) {
      parts.push_back(&graph_.nodes[index]);
      steps_[index].reset();
    }
    Fuser::replace(parts, fused::piecewise(dim, std::move(pieces)), std::move(inputs));
    return true;
  }

  // Results that grow from layer to layer, as DenseNet's do, would each take a block of their own.
  void add_concatenation(Node& node) {
    if (!fuser_.switches[kMemoryPlan] || graph_.is_generic || !fuser_.can_join(node)) return;
    const int64_t rank = fuser_.meta(node).dim(),
                  dim = (node["dim"].value.toScalar().toLong() + rank) % rank;
    Fuser::replace(&node, fused::concatenation(dim), node["tensors"].items);
  }

  bool try_norm_and_sum(int index) {
    Node& sum = graph_.nodes[index];
    Node* norm = norm_added_by(fuser_, sum);
    const std::optional<fused::NormSettings> settings =
        norm != nullptr ? norm_of(fuser_, *norm) : std::nullopt;
    if (!settings) return false;
    steps_[index].reset();
    Fuser::replace(
        {norm, &sum}, fused::norm_and_sum(*settings),
        {(*norm)["input"], sum.arguments[sum.arguments[0].id == norm->result() ? 1 : 0]});
    return true;
  }

  void add_norm(Node& node) {
    const std::optional<fused::NormSettings> settings = norm_of(fuser_, node);
    if (!settings) return;
    const Argument input = node["input"];
    const int source = fuser_.uses.producer(input.id);
    const bool takes_chain = source != Uses::kNone && steps_[source] &&
                             graph_.nodes[source].is_pointwise() &&
                             fuser_.meta(input).is_contiguous() &&
                             step_at(source).dtype == fuser_.meta(input).scalar_type() &&
                             fuser_.may_skip_rounding(graph_.nodes[source], node);
    if (!takes_chain) {
      Fuser::replace(&node, fused::norm(*settings, std::nullopt), {input});
      return;
    }
    FusedChain fused = take_chain(members_of(source, /*mixes_dtypes=*/false));
    fused.parts.push_back(&node);
    Node& region = Fuser::replace(fused.parts, fused::norm(*settings, std::move(fused.chain)),
                                  std::move(fused.inputs));
    if (fuser_.uses.readers(input.id).size() > 1) region.results.push_back(input);
    std::swap(region, graph_.nodes[source]);  // The chain's other readers must come after it.
  }

  const Fuser& fuser_;
  Graph& graph_;
  std::vector<std::optional<Step>> steps_;  // A pointwise node has one until it joins a region.
};

}  // namespace

std::optional<fused::NormSettings> norm_of(const Fuser& fuser, const Node& node) {
  const bool centered = node.is(Op::layer_norm);
  if (!(centered || node.is(Op::rms_norm)) || !fuser.can_join(node) ||
      !fuser.meta(node).is_contiguous())
    return std::nullopt;
  const auto parameter = [&](const Argument& argument, Tensor& value) {
    value = fuser.graph.constant_of(argument);
    return argument.is_none() || (value.defined() && value.is_contiguous());
  };
  fused::NormSettings norm{centered, 1, {}, {}, {}};
  if (!node["eps"].is_none()) norm.eps = node["eps"].value.toScalar().toDouble();
  for (const int64_t size : node["normalized_shape"].as_integers().value_or(std::vector<int64_t>()))
    norm.length *= size;
  if (!parameter(node["weight"], norm.weight) || (centered && !parameter(node["bias"], norm.bias)))
    return std::nullopt;
  return norm;
}

Node* norm_added_by(const Fuser& fuser, const Node& sum) {
  if (!fuser.switches[kNorms] || !sum.is(Op::add_Tensor) || !sum["alpha"].is_number(1))
    return nullptr;
  const Tensor result = fuser.meta(sum);
  Node* found = nullptr;
  for (const Argument& term : {sum["self"], sum["other"]}) {
    const Tensor meta = fuser.meta(term);
    if (!meta.defined() || meta.sizes() != result.sizes() || !result.is_contiguous() ||
        meta.scalar_type() != result.scalar_type())
      return nullptr;
    const int index = fuser.uses.private_producer(term.id);
    if (index == Uses::kNone) continue;
    Node& norm = fuser.graph.nodes[index];
    if (norm.is(Op::rms_norm) && norm_of(fuser, norm) && fuser.follower(norm) == &sum)
      found = &norm;
  }
  return found;
}

void fuse_chains(const Fuser& fuser) { Chains(fuser).run(); }

}  // namespace tenon::program
