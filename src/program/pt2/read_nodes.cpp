#include "program/pt2/read_nodes.h"

#include <tenon/functions.h>

#include "program/ir/interpreter.h"
#include "program/passes/passes.h"

namespace tenon::program {
namespace {

constexpr int kDeepestSubgraph = 32;
constexpr std::string_view kOperators = "torch.ops.", kAten = "torch.ops.aten.";
// What Hugging Face's mixtures of experts call for _grouped_mm, unless they are in bfloat16.
constexpr std::string_view kExperts = "torch.ops.transformers.grouped_mm_fallback.default";

// The stack is "key,path,class;key,path,class...".
std::string origin_of(const Json& node) {
  const std::string stack = node.at("metadata").value("nn_module_stack", "");
  const size_t start = stack.find(',', stack.rfind(';') + 1) + 1;
  return stack.substr(start, stack.find(',', start) - start);
}

const Json& subgraph_at(const Json& node, size_t position) {
  return node.at("inputs").at(position).at("arg").at("as_graph").at("graph");
}

// The key of the items, for the key of a list.
std::optional<std::string> item_key(std::string_view key) {
  if (key == "as_nested_tensors") return "as_tensors";
  if (key.ends_with("_lists")) return std::string(key.substr(0, key.size() - 6)) + "s";
  if (key.ends_with('s')) return std::string(key.substr(0, key.size() - 1));
  return std::nullopt;
}

// A plug-in's "torch.ops.ours.scale.default" is "ours::scale.default".
OperationPtr operation_for(std::string target) {
  if (target.starts_with(kAten)) return aten_operation(target.substr(kAten.size()));
  const size_t dot = target.find('.', kOperators.size());
  if (!target.starts_with(kOperators) || dot == std::string::npos) return number_operation(target);
  return aten_operation(target.replace(dot, 1, "::").substr(kOperators.size()));
}

}  // namespace

Scope::Scope(const Json& source, Graph& graph, std::set<std::string>& unsupported, int depth)
    : source_(source), graph_(graph), unsupported_(unsupported), depth_(depth) {
  TENON_CHECK(depth <= kDeepestSubgraph, "its subgraphs nest more than {} deep", kDeepestSubgraph);
}

Variable Scope::described(const std::string& name) const {
  if (source_.at("tensor_values").contains(name))
    return variable_of(name, source_.at("tensor_values").at(name));
  const auto in = [&](const char* table) {
    return source_.contains(table) && source_.at(table).contains(name);
  };
  return {name, false, in("sym_float_values") ? kDouble : in("sym_bool_values") ? kBool : kLong};
}

Argument Scope::named(const std::string& name, bool defines) {
  if (defines) return names_[name] = Argument::of(graph_.add(described(name)));
  const auto found = names_.find(name);
  TENON_CHECK(found != names_.end(),
              "the graph is damaged ({} is read before it is defined); export it again", name);
  return found->second;
}

Argument Scope::read(const Json& argument, bool defines) {
  const Union given(argument);
  return read(given.key, given.value, defines);
}

Argument Scope::read(std::string_view key, const Json& value, bool defines) {
  if (key == "as_tensor") return named(value.at("name"), defines);
  if (key == "as_name") return named(value, defines);
  if (key == "as_device") return {Argument::kDevice};
  if (std::optional<Value> literal = literal_of(key, value))
    return Argument::literal(*std::move(literal));
  if (const std::optional<std::string> inner = item_key(key);
      inner && value.is_array() && key.size() < 32) {
    std::vector<Argument> items;
    for (const Json& item : value) items.push_back(read(*inner, item, defines));
    return Argument::list(std::move(items));
  }
  if (key == "as_optional_tensor" || key.starts_with("as_sym_")) {
    const Union inner(value);
    if (inner.key == "as_tensor" || !inner.value.is_structured())
      return read(inner.key, inner.value, defines);
  }
  unsupported_.insert(fmt::format("an argument of the kind {}", key));
  return {};
}

void Scope::bind(ArrayRef<Argument> values, const Json& names) {
  TENON_CHECK(values.size() == names.size(),
              "the graph is damaged (a subgraph has {} values for {} names); export it again",
              values.size(), names.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Argument name = define(names.at(i));
    if (name.kind == Argument::kVariable) names_[graph_[name.slot].name] = values[i];
  }
}

std::vector<Argument> Scope::outputs() {
  std::vector<Argument> found;
  for (const Json& output : source_.at("outputs")) found.push_back(find(output));
  return found;
}

void Scope::read_nodes() {
  for (const Json& node : source_.at("nodes")) read_node(node);
}

void Scope::add(Node node, const Json& source) {
  node.origin = origin_of(source);
  for (const Json& output : source.at("outputs")) node.results.push_back(define(output));
  graph_.nodes.push_back(std::move(node));
}

bool Scope::bind_parameters(const Json& inputs, Node& node) {
  const ArrayRef<native::Parameter> parameters = node.operation->parameters();
  std::vector<std::optional<Argument>> given(parameters.size());
  for (const Json& input : inputs) {
    const std::optional<size_t> position =
        node.operation->position_of(input.at("name").get<std::string>());
    if (!position) return false;
    given[*position] = find(input.at("arg"));
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!given[i] && parameters[i].make_default == nullptr) return false;
    // The whole program runs on one device, whichever it was exported on.
    const std::string_view name = parameters[i].name;
    node.arguments.push_back(name == "device"       ? Argument{Argument::kDevice}
                             : name == "pin_memory" ? Argument()
                             : given[i]             ? *given[i]
                                        : Argument::literal(parameters[i].make_default()));
  }
  return true;
}

void Scope::inline_call(const Json& node, size_t body) {
  const Json& source = subgraph_at(node, body);
  std::vector<Argument> operands;
  for (size_t i = body + 1; i < node.at("inputs").size(); ++i)
    operands.push_back(find(node.at("inputs").at(i).at("arg")));
  Scope inner(source, graph_, unsupported_, depth_ + 1);
  inner.bind(operands, source.at("inputs"));
  inner.read_nodes();
  const std::vector<Argument> results = inner.outputs();
  const Json& names = node.at("outputs");
  if (!results.empty() || names.size() != 1 || !names.at(0).contains("as_none"))
    bind(results, names);
}

void Scope::read_condition(const Json& node) {
  std::vector<Interpreter> branches;
  for (const size_t position : {2, 1}) {
    const Json& source = subgraph_at(node, position);
    Graph branch;
    Scope inner(source, branch, unsupported_, depth_ + 1);
    for (const Json& input : source.at("inputs")) branch.inputs.push_back(inner.define(input).slot);
    TENON_CHECK(std::ranges::count(branch.inputs, kNoSlot) == 0,
                "the graph is damaged (a branch has a literal for an input); export it again");
    inner.read_nodes();
    branch.outputs = inner.outputs();
    if (unsupported_.empty()) simplify(branch);
    branches.emplace_back(std::move(branch));
  }
  const auto run = [branches = std::move(branches)](const Values& arguments, Device device) {
    const auto* flag = arguments[0].get_if<Tensor>();
    const bool holds = (flag != nullptr ? flag->item() : arguments[0].toScalar()).toBool();
    return branches[holds ? 1 : 0].run(arguments[1].toList(), device);
  };
  const Json& inputs = node.at("inputs");
  add({std::make_shared<Operation>(Operation{"cond", nullptr, false, run}),
       {find(inputs.at(0).at("arg")), find(inputs.at(3).at("arg"))},
       {}},
      node);
}

void Scope::read_node(const Json& source) {
  std::string target = source.at("target");
  // It checks the dtype and the device of the export, both of which the caller may change.
  if (target == "torch.ops.aten._assert_tensor_metadata.default") return;
  if (target == "torch.ops.higher_order.wrap_with_set_grad_enabled") return inline_call(source, 1);
  if (target == "torch.ops.higher_order.cond") return read_condition(source);
  if (target == "torch.ops.higher_order.wrap_with_autocast") {
    if (find(source.at("inputs").at(2).at("arg")).is_number(0)) return inline_call(source, 4);
    target += " (export with autocast off, and choose a dtype when loading)";
  }
  Node node{operation_for(target), {}, {}};
  const auto by_position = [&] {
    std::vector<Argument> arguments;
    for (const Json& input : source.at("inputs")) arguments.push_back(find(input.at("arg")));
    return arguments;
  };
  if (node.operation == nullptr && target == kExperts && source.at("inputs").size() == 3) {
    node = make_node("_grouped_mm", by_position(), kNoSlot, {});
  } else if (node.operation != nullptr && node.operation->aten == nullptr) {
    node.arguments = by_position();
  } else if (node.operation == nullptr || !bind_parameters(source.at("inputs"), node)) {
    if (node.operation != nullptr) target += " (with other parameters than Tenon's)";
    unsupported_.insert(target.substr(target.starts_with(kOperators) ? kOperators.size() : 0));
    node = {std::make_shared<Operation>(Operation{target}), {}, {}};
  }
  add(std::move(node), source);
}

}  // namespace tenon::program
