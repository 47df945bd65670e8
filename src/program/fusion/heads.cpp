// Rotary embeddings, and writes to a key-value cache. A layer has up to three, which share a
// kernel.
#include "program/fusion/fusion.h"
#include "program/ir/substitutions.h"
#include "program/passes/passes.h"
#include "program/passes/rewriter.h"

namespace tenon::program {
namespace {

// Moves one tensor of [batch, heads, length, size]. It may rotate it, cache it, or both, and a norm
// may precede the rotation.
struct Part {
  Argument source;
  std::optional<fused::NormSettings> norm = std::nullopt;
  Argument cosines = {}, sines = {};
  Argument cache = {}, positions = {};
  bool wraps = false;
  std::vector<int> nodes = {};  // The last of these gives the result.
};

class Matcher {
 public:
  explicit Matcher(const Fuser& fuser) : f_(fuser), graph_(fuser.graph) {}

  // Returns the part that ends at a node, unless the only reader of that node continues it.
  std::optional<Part> part_at(int index) const {
    if (std::optional<Part> write = write_at(index)) {
      const VariableId written = write->source.id;
      const std::optional<Part> rotation = f_.uses.only_reader(written) == index
                                               ? rotation_at(f_.uses.producer(written))
                                               : std::nullopt;
      if (!rotation) return write;
      Part both = *rotation;
      both.cache = write->cache;
      both.positions = write->positions;
      both.wraps = write->wraps;
      both.nodes.push_back(index);
      return both;
    }
    const VariableId result = graph_.nodes[index].result();
    const int reader = f_.uses.only_reader(result);
    const std::optional<Part> later = reader != Uses::kNone ? write_at(reader) : std::nullopt;
    return later && later->source.id == result ? std::nullopt : rotation_at(index);
  }

 private:
  bool are_heads(const Argument& source) const {
    const Tensor meta = f_.meta(source);
    return meta.defined() && meta.dim() == 4 && meta.is_floating_point() && meta.numel() > 0 &&
           meta.size(3) % 2 == 0 && graph_.is_fixed(source, 3) && !f_.aliases.is_pinned(source.id);
  }

  std::optional<Part> write_at(int index) const {
    const Node& node = graph_.nodes[index];
    Part part;
    if (node.is(Op::index_copy_) && (node["dim"].is_number(2) || node["dim"].is_number(-2))) {
      part = {.source = node["source"], .positions = node["index"]};
    } else if (node.is(Op::index_put_) && node["accumulate"].is_number(0)) {
      const std::vector<Argument>& indices = node["indices"].items;
      if (indices.size() != 3 || !indices[0].is_none() || !indices[1].is_none())
        return std::nullopt;
      part = {.source = node["values"], .positions = indices[2], .wraps = true};
    }
    const Tensor positions = f_.meta(part.positions);
    if (!are_heads(part.source) || !positions.defined() || positions.dim() != 1 ||
        positions.scalar_type() != kLong || f_.aliases.is_pinned(part.positions.id))
      return std::nullopt;
    part.cache = node["self"];
    part.nodes = {index};
    const Tensor cache = f_.meta(part.cache), source = f_.meta(part.source);
    const bool fits =
        cache.defined() && cache.dim() == 4 && cache.scalar_type() == source.scalar_type() &&
        source.sizes() ==
            IntArrayRef({cache.size(0), cache.size(1), positions.size(0), cache.size(3)});
    return fits ? std::optional(part) : std::nullopt;
  }

  // Returns the node that calls `op` to make an argument that only `reader` reads, and notes it.
  const Node* take(const Argument& argument, Op op, const Node& reader,
                   std::vector<int>& taken) const {
    const int index = f_.uses.producer(argument.id);
    if (index == Uses::kNone || !graph_.nodes[index].is(op) || !f_.can_join(graph_.nodes[index]) ||
        f_.follower(graph_.nodes[index]) != &reader)
      return nullptr;
    taken.push_back(index);
    return &graph_.nodes[index];
  }

  // Returns the tensor whose upper or lower half of the features a slice is, or else None.
  Argument whole_of(const Node* slice, bool is_upper) const {
    if (slice == nullptr || !are_heads((*slice)["self"]) ||
        variables_in(slice->arguments).size() != 1)
      return {};
    const int64_t half = f_.meta((*slice)["self"]).size(3) / 2;
    const Argument& start = (*slice)["start"];
    const bool fits = ((*slice)["dim"].is_number(3) || (*slice)["dim"].is_number(-1)) &&
                      (*slice)["step"].is_number(1) &&
                      (is_upper ? start.is_number(static_cast<double>(half))
                                : start.is_none() || start.is_number(0)) &&
                      f_.meta(*slice).size(3) == half;
    return fits ? (*slice)["self"] : Argument();
  }

  // Returns x if an argument is cat(-x[..., half:], x[..., :half]), and else None.
  Argument turned(const Argument& argument, const Node& reader, std::vector<int>& taken) const {
    const Node* cat = take(argument, Op::cat, reader, taken);
    if (cat == nullptr || (*cat)["tensors"].items.size() != 2 ||
        !((*cat)["dim"].is_number(3) || (*cat)["dim"].is_number(-1)))
      return {};
    const std::vector<Argument>& pieces = (*cat)["tensors"].items;
    const Node* negation = take(pieces[0], Op::neg, *cat, taken);
    if (negation == nullptr) return {};
    const Argument upper =
        whole_of(take(negation->arguments[0], Op::slice_Tensor, *negation, taken), true);
    const Argument lower = whole_of(take(pieces[1], Op::slice_Tensor, *cat, taken), false);
    return upper.id == lower.id ? upper : Argument();
  }

  // The same angles serve all the heads.
  bool are_angles(const Argument& angles, const Argument& heads) const {
    const Tensor meta = f_.meta(angles);
    return meta.defined() && meta.scalar_type() == f_.meta(heads).scalar_type() &&
           (meta.dim() < 3 || meta.size(-3) == 1);
  }

  // Matches x * cosines + turned(x) * sines, as Hugging Face's models spell it.
  std::optional<Part> rotation_at(int index) const {
    if (index == Uses::kNone) return std::nullopt;
    const Node& sum = graph_.nodes[index];
    if (!sum.is(Op::add_Tensor) || !f_.can_join(sum) || !sum["alpha"].is_number(1))
      return std::nullopt;
    Part part;
    const Node* straight = take(sum.arguments[0], Op::mul_Tensor, sum, part.nodes);
    const Node* crossed = take(sum.arguments[1], Op::mul_Tensor, sum, part.nodes);
    if (straight == nullptr || crossed == nullptr) return std::nullopt;
    part.source = turned(crossed->arguments[0], *crossed, part.nodes);
    part.cosines = straight->arguments[1];
    part.sines = crossed->arguments[1];
    part.nodes.push_back(index);
    const bool fits = !part.source.is_none() && part.source.id == straight->arguments[0].id &&
                      are_angles(part.cosines, part.source) &&
                      are_angles(part.sines, part.source) &&
                      f_.meta(sum).sizes() == f_.meta(part.source).sizes();
    if (!fits) return std::nullopt;
    take_norm(part);
    return part;
  }

  // Qwen and Gemma normalise each head of the queries and keys.
  void take_norm(Part& part) const {
    const int index = f_.uses.producer(part.source.id);
    if (!f_.switches[kNorms] || index == Uses::kNone) return;
    const Node& node = graph_.nodes[index];
    const std::optional<fused::NormSettings> norm = norm_of(f_, node);
    const auto is_taken = [&](int reader) {
      return std::ranges::count(part.nodes, reader) > 0 &&
             f_.may_skip_rounding(node, graph_.nodes[reader]);
    };
    if (!norm || norm->centered || !norm->weight.defined() || !are_heads(node["input"]) ||
        norm->length != f_.meta(node).size(3) ||
        !std::ranges::all_of(f_.uses.readers(part.source.id), is_taken))
      return;
    part.norm = norm;
    part.source = node["input"];
    part.nodes.insert(part.nodes.begin(), index);
  }

  const Fuser& f_;
  const Graph& graph_;
};

// Collects neighbouring parts. Their region takes the place of the last.
class Group {
 public:
  explicit Group(const Fuser& fuser) : f_(fuser) {}

  void add(const Part& part) {
    if (!parts_.empty() && !suits(part)) finish();
    if (parts_.empty()) shared_ = part;
    if (!part.cosines.is_none())
      std::tie(shared_.cosines, shared_.sines) = std::tie(part.cosines, part.sines);
    if (!part.cache.is_none())
      std::tie(shared_.positions, shared_.wraps) = std::tie(part.positions, part.wraps);
    parts_.push_back(part);
  }

  // A node that needs the work of a part ends the group.
  void notice(const Node& node) {
    for (const VariableId id : variables_in(node.arguments)) {
      if (std::ranges::any_of(parts_, [&](const Part& part) { return is_made_by(part, id); }))
        return finish();
    }
  }

  void finish() {
    if (parts_.empty()) return;
    fused::HeadSettings settings{{}, shared_.wraps};
    std::vector<Argument> arguments{shared_.cosines, shared_.sines, shared_.positions}, results;
    std::vector<size_t> written;
    std::vector<int> indices;
    for (const Part& part : parts_) {
      const Node& last = f_.graph.nodes[part.nodes.back()];
      settings.parts.push_back({part.norm, !part.cosines.is_none()});
      arguments.insert(arguments.end(), {part.source, part.cache});
      if (part.cache.is_none()) {
        results.push_back(last.results[0]);
      } else {
        written.push_back(arguments.size() - 1);
        substitutions.apply(arguments);  // The cache may itself be the result of an earlier write.
        if (last.result() != kNoVariable) substitutions.set(last.result(), arguments.back());
      }
      indices.insert(indices.end(), part.nodes.begin(), part.nodes.end());
    }
    std::ranges::sort(indices);
    std::vector<Node*> nodes;
    nodes.reserve(indices.size());
    for (const int index : indices) nodes.push_back(&f_.graph.nodes[index]);
    Node& region =
        Fuser::replace(nodes, fused::place_heads(std::move(settings)), std::move(arguments));
    region.results = std::move(results);
    std::get<Region>(region.operation).written = std::move(written);
    parts_.clear();
  }

  Substitutions substitutions;  // A write's result is its cache.

 private:
  bool is_made_by(const Part& part, VariableId id) const {
    if (part.cache.is_none()) return id == f_.graph.nodes[part.nodes.back()].result();
    // Inputs may overlap each other, unless a call refuses that.
    const bool may_overlap = !f_.graph.has_disjoint_inputs && f_.aliases.has_input(part.cache.id) &&
                             f_.aliases.has_input(id) && f_.aliases.is_pinned(id);
    return may_overlap || f_.aliases.set_of(id) == f_.aliases.set_of(part.cache.id);
  }

  // Parts that share their angles or their positions have the same length at every call.
  bool suits(const Part& part) const {
    const auto agrees = [](const Argument& a, const Argument& b) {
      return a.is_none() || b.is_none() || a.id == b.id;
    };
    const auto shares = [](const Argument& a, const Argument& b) {
      return !a.is_none() && a.id == b.id;
    };
    const Tensor first = f_.meta(shared_.source), next = f_.meta(part.source);
    return parts_.size() < 3 && agrees(part.cosines, shared_.cosines) &&
           agrees(part.sines, shared_.sines) && agrees(part.positions, shared_.positions) &&
           (shared_.positions.is_none() || part.positions.is_none() ||
            part.wraps == shared_.wraps) &&
           (shares(part.cosines, shared_.cosines) || shares(part.positions, shared_.positions)) &&
           first.scalar_type() == next.scalar_type() && first.size(0) == next.size(0) &&
           first.sizes().slice(2) == next.sizes().slice(2);
  }

  const Fuser& f_;
  std::vector<Part> parts_;
  Part shared_;
};

// Qwen normalises its heads before it moves them ahead of the length, which hides the norm from the
// rotation.
void normalize_after_transposing(Graph& graph, Device device) {
  Rewriter r(graph, device);
  r.run([&](const Node& view) -> std::optional<Argument> {
    const bool swaps_heads =
        view.is(Op::permute)
            ? view["dims"].as_integers() == std::vector<int64_t>{0, 2, 1, 3}
            : view.is(Op::transpose_int) && view["dim0"].is_number(1) && view["dim1"].is_number(2);
    const Node* norm = swaps_heads ? r.producer(view["self"], {Op::rms_norm}) : nullptr;
    if (norm == nullptr || r.reads(view["self"]) != 1 || r.meta(view["self"]).dim() != 4 ||
        (*norm)["normalized_shape"].as_integers() != std::vector{r.meta(view["self"]).size(3)})
      return std::nullopt;
    std::vector<Argument> moved = view.arguments, normalized = norm->arguments;
    moved[0] = normalized[0];
    normalized[0] = r.emit(view.op(), moved);
    graph[normalized[0].id].dynamic = graph[view.result()].dynamic;
    return r.emit(Op::rms_norm, normalized);
  });
  remove_dead_code(graph);
}

}  // namespace

void fuse_heads(Graph& graph, Device device, const Switches& switches) {
  if (switches[kNorms] && switches[kDeadCode]) normalize_after_transposing(graph, device);
  const Fuser fuser(graph, device, switches);
  const Matcher matcher(fuser);
  std::vector<std::optional<Part>> parts;
  parts.reserve(graph.nodes.size());
  for (int index = 0; index < std::ssize(graph.nodes); ++index)
    parts.push_back(matcher.part_at(index));
  Group group(fuser);
  for (size_t index = 0; index < parts.size(); ++index) {
    group.notice(graph.nodes[index]);
    if (const std::optional<Part>& part = parts[index]) group.add(*part);
  }
  group.finish();
  for (Node& node : graph.nodes) group.substitutions.apply(node.arguments);
  group.substitutions.apply(graph.outputs);
  graph.compact();
}

}  // namespace tenon::program
