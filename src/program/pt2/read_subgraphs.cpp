// Reading the nodes that hold other nodes: branches, loops, regions and `vmap`.
#include <utility>

#include "program/ir/aliases.h"
#include "program/pt2/read_nodes.h"

namespace tenon::program {
namespace {

constexpr std::string_view kHigherOrder = "torch.ops.higher_order.",
                           kFunctorch = "torch._functorch.predispatch.";

const Json& input_at(const Json& node, size_t position) {
  return node.at("inputs").at(position).at("arg");
}
const Json& subgraph_at(const Json& node, size_t position) {
  return input_at(node, position).at("as_graph").at("graph");
}

bool is_functorch(const Json& node, std::string_view function) {
  const auto& target = node.at("target").get_ref<const std::string&>();
  return target.starts_with(kFunctorch) &&
         std::string_view(target).substr(kFunctorch.size()) == function;
}

// Returns the position of the node that ends the `vmap` that starts at `begin`.
size_t end_of_vmap(const Json& nodes, size_t begin) {
  int depth = 0;
  for (size_t i = begin; i < nodes.size(); ++i) {
    if (is_functorch(nodes[i], "_vmap_increment_nesting")) ++depth;
    if (is_functorch(nodes[i], "_vmap_decrement_nesting") && --depth == 0) return i;
  }
  fail("the graph is damaged (a vmap does not end); export it again");
}

std::vector<Argument> items_of(const Argument& list) {
  if (list.kind == Argument::kList) return list.items;
  std::vector<Argument> items;
  for (const Value& item : list.value.toList()) items.push_back(Argument::literal(item));
  return items;
}

}  // namespace

void Scope::read_nodes(size_t begin, size_t end) {
  const Json& nodes = source_.at("nodes");
  for (size_t i = begin; i < end; ++i) {
    if (is_functorch(nodes.at(i), "_vmap_increment_nesting")) {
      const size_t first = std::exchange(i, end_of_vmap(nodes, i));
      read_vmap(first, i);
    } else if (!is_functorch(nodes.at(i), "lazy_load_decompositions")) {
      read_node(nodes.at(i));
    }
  }
}

void Scope::inline_call(const Json& node, size_t body, bool autocasts) {
  const Json& source = subgraph_at(node, body);
  std::vector<Argument> operands;
  for (size_t i = body + 1; i < node.at("inputs").size(); ++i)
    operands.push_back(find(input_at(node, i)));
  Scope inner(source, builder_, reading_, depth_ + 1);
  inner.autocasts_ = autocasts;
  inner.bind(operands, source.at("inputs"));
  inner.read_nodes();
  const std::vector<Argument> results = inner.outputs();
  const Json& names = node.at("outputs");
  if (!results.empty() || names.size() != 1 || !names.at(0).contains("as_none"))
    bind(results, names);
}

Graph Scope::read_body(const Json& node, size_t position) {
  const Json& source = subgraph_at(node, position);
  Builder builder;
  Scope inner(source, builder, reading_, depth_ + 1);
  inner.autocasts_ = autocasts_;
  for (const Json& input : source.at("inputs")) {
    const VariableId id = inner.define_input(input).id;
    TENON_CHECK(id != kNoVariable,
                "the graph is damaged (a subgraph has a literal for an input); export it again");
    builder.make_input(id);
  }
  inner.read_nodes();
  return std::move(builder).finish(inner.outputs());
}

// The node's inputs are its bodies, and then lists of operands: any carried ones, any sliced ones,
// and the others.
void Scope::read_loop(const Json& node, Control::Kind kind, bool carries) {
  std::vector<Graph> bodies;
  while (bodies.size() < (kind == Control::kWhile ? 2 : 1))
    bodies.push_back(read_body(node, bodies.size()));
  Control loop{kind};
  std::vector<Argument> operands;
  size_t position = bodies.size();
  const auto take_list = [&] {
    const std::vector<Argument> items = items_of(find(input_at(node, position++)));
    operands.insert(operands.end(), items.begin(), items.end());
    return items.size();
  };
  if (carries) loop.carried = take_list();
  if (kind != Control::kWhile) loop.sliced_dims.resize(take_list());
  take_list();
  if (kind == Control::kScan)
    loop.stacked_dims.resize(std::max(bodies[0].outputs.size(), loop.carried) - loop.carried);
  add(make_control(loop, std::move(bodies)), {{}, Argument::list(operands)}, node);
}

bool Scope::read_higher_order(const Json& node, std::string_view target) {
  const std::string_view name =
      target.starts_with(kHigherOrder) ? target.substr(kHigherOrder.size()) : "";
  if (name == "wrap_with_set_grad_enabled") {
    inline_call(node, 1, autocasts_);
  } else if (name == "wrap_with_autocast") {
    inline_call(node, 4, autocasts_ || !find(input_at(node, 2)).is_number(0));
  } else if (name == "cond") {
    add(make_control({Control::kCond}, {read_body(node, 1), read_body(node, 2)}),
        {find(input_at(node, 0)), find(input_at(node, 3))}, node);
  } else if (name == "while_loop") {
    read_loop(node, Control::kWhile, /*carries=*/true);
  } else if (name == "scan" || name == "map_impl") {
    read_loop(node, Control::kScan, /*carries=*/name == "scan");
  } else if (name == "associative_scan") {
    read_loop(node, Control::kAssociativeScan, /*carries=*/false);
  } else {
    return false;
  }
  return true;
}

Argument Scope::capture(const std::string& name) {
  Argument value = around_->named(name, /*defines=*/false);
  if (value.id == kNoVariable) return value;
  Variable input = around_->builder_.graph()[value.id];
  input.constant.reset();
  captured_.emplace_back(builder_.declare(std::move(input)), value);
  return names_[name] = Argument::of(captured_.back().first);
}

// The nodes between the two ends describe one slice of the batch, so they become the body of a map.
void Scope::read_vmap(size_t begin, size_t end) {
  const Json& nodes = source_.at("nodes");
  Builder builder;
  Scope inner(source_, builder, reading_, depth_ + 1);
  inner.around_ = this;
  inner.autocasts_ = autocasts_;
  Control map{Control::kScan};
  std::vector<Argument> operands, outputs, results;
  const auto dim_at = [&](const Json& node, size_t position) {
    return find(input_at(node, position)).value.toScalar().toLong();
  };
  for (size_t i = begin + 1; i < end; ++i) {
    const Json& node = nodes.at(i);
    if (is_functorch(node, "_add_batch_dim")) {
      operands.push_back(find(input_at(node, 0)));
      map.sliced_dims.push_back(dim_at(node, 1));
      const VariableId slice = inner.define(node.at("outputs").at(0)).id;
      TENON_CHECK(slice != kNoVariable,
                  "the graph is damaged (a vmap slices a literal); export it again");
      builder.make_input(slice);
    } else if (is_functorch(node, "_remove_batch_dim")) {
      outputs.push_back(inner.find(input_at(node, 0)));
      map.stacked_dims.push_back(dim_at(node, 3));
      results.push_back(define(node.at("outputs").at(0)));
    } else {
      const size_t first = i;
      if (is_functorch(node, "_vmap_increment_nesting")) i = end_of_vmap(nodes, i);
      inner.read_nodes(first, i + 1);
    }
  }
  for (const auto& [input, value] : inner.captured_) {
    builder.make_input(input);
    operands.push_back(value);
  }
  Graph body = std::move(builder).finish(outputs);
  if (input_at(nodes.at(begin), 1).value("as_string", "") == "same")
    reading_.unsupported.insert(
        "vmap with randomness=\"same\"; decompose the program before you save it");
  builder_.add({make_control(map, {std::move(body)}), {{}, Argument::list(operands)}, results});
}

}  // namespace tenon::program
