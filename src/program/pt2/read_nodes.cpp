#include "program/pt2/read_nodes.h"

#include "program/ir/aliases.h"

namespace tenon::program {
namespace {

constexpr int kDeepestSubgraph = 32;
constexpr std::string_view kOperators = "torch.ops.", kAten = "torch.ops.aten.";
constexpr const char* kWithEffects = "torch.ops.higher_order.with_effects";
// Hugging Face's mixtures of experts call this for _grouped_mm, unless they are in bfloat16.
constexpr std::string_view kExperts = "torch.ops.transformers.grouped_mm_fallback.default";

// The stack is "key,path,class;key,path,class...".
std::string origin_of(const Json& node) {
  const std::string stack = node.at("metadata").value("nn_module_stack", "");
  const size_t start = stack.find(',', stack.rfind(';') + 1) + 1;
  return stack.substr(start, stack.find(',', start) - start);
}

// The file records the Python function that led to each node, as in "sum_1;method_descriptor.sum".
bool model_called(const Json& node, const native::Operator& row) {
  const std::string_view function = row.info.name.substr(0, row.info.name.find('.'));
  return node.at("metadata").value("torch_fn", "").starts_with(function);
}

std::string short_name(const std::string& target) {
  return target.substr(target.starts_with(kOperators) ? kOperators.size() : 0);
}

// Returns the key of the items, for the key of a list.
std::optional<std::string> item_key(std::string_view key) {
  if (key == "as_nested_tensors") return "as_tensors";
  if (key.ends_with("_lists")) return std::string(key.substr(0, key.size() - 6)) + "s";
  if (key.ends_with('s')) return std::string(key.substr(0, key.size() - 1));
  return std::nullopt;
}

// A plug-in's "torch.ops.ours.scale.default" is "ours::scale.default" in the operator table.
const native::Operator* operator_for(std::string target) {
  if (target.starts_with(kAten)) return detail::find_operator(target.substr(kAten.size()));
  const size_t dot = target.find('.', kOperators.size());
  if (!target.starts_with(kOperators) || dot == std::string::npos) return nullptr;
  return detail::find_operator(target.replace(dot, 1, "::").substr(kOperators.size()));
}

}  // namespace

Scope::Scope(const Json& source, Builder& builder, Reading& reading, int depth)
    : source_(source), builder_(builder), reading_(reading), depth_(depth) {
  TENON_CHECK(depth <= kDeepestSubgraph, "its subgraphs nest more than {} deep", kDeepestSubgraph);
}

Variable Scope::described(const std::string& name) {
  if (source_.at("tensor_values").contains(name)) {
    const Json& metadata = source_.at("tensor_values").at(name);
    const std::optional<std::string> kind = missing_tensor_kind(metadata);
    if (kind && reading_.missing_kinds.insert(*kind).second)
      reading_.unsupported.insert(
          fmt::format("{} (first in {})", *kind, place_.empty() ? "the input " + name : place_));
    return variable_of(name, metadata);
  }
  const auto in = [&](const char* table) {
    return source_.contains(table) && source_.at(table).contains(name);
  };
  if (in("sym_float_values")) return {name, false, kDouble};
  return {name, false, in("sym_bool_values") ? kBool : kLong};
}

Argument Scope::named(const std::string& name, bool defines) {
  if (defines) return names_[name] = Argument::of(builder_.declare(described(name)));
  const auto found = names_.find(name);
  if (found == names_.end() && around_ != nullptr) return capture(name);
  TENON_CHECK(found != names_.end(),
              "the graph is damaged ({} is read before it is defined); export it again", name);
  return found->second;
}

Argument Scope::define_input(const Json& argument, const std::string& place) {
  place_ = place;
  return define(argument);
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
  reading_.unsupported.insert(fmt::format("an argument of the kind {}", key));
  return {};
}

void Scope::bind(ArrayRef<Argument> values, const Json& names) {
  TENON_CHECK(values.size() == names.size(),
              "the graph is damaged (a subgraph has {} values for {} names); export it again",
              values.size(), names.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Argument name = define(names.at(i));
    if (name.kind == Argument::kVariable) names_[builder_.graph()[name.id].name] = values[i];
  }
}

std::vector<Argument> Scope::outputs() {
  std::vector<Argument> found;
  for (const Json& output : source_.at("outputs")) found.push_back(find(output));
  return found;
}

std::vector<Argument> Scope::arguments_by_position(const Json& node) {
  std::vector<Argument> arguments;
  for (const Json& input : node.at("inputs")) arguments.push_back(find(input.at("arg")));
  return arguments;
}

// The file has no node for a cast by autocast, but each result has its dtype. So where the operands
// as they are would not give that dtype, the floating ones are cast to it.
void Scope::cast_as_autocast_did(Node& node) {
  const std::vector<VariableId> results = variables_in(node.results);
  if (node.row() == nullptr || results.empty() || !builder_.graph()[results[0]].is_floating() ||
      !written_by(node).empty())
    return;
  const ScalarType dtype = builder_.graph()[results[0]].dtype;
  try {
    const std::optional<Values> inferred = infer_from_examples(builder_.graph(), node);
    const Tensor* first = inferred ? inferred->front().get_if<Tensor>() : nullptr;
    if (first == nullptr || first->scalar_type() == dtype) return;
  } catch (const Error&) {  // The operator refuses its operands' mixed dtypes.
  }
  const auto cast = [&](Argument& argument) {
    if (argument.id == kNoVariable) return;
    Variable variable = builder_.graph()[argument.id];
    if (!variable.is_floating() || variable.dtype == dtype || variable.dtype == kDouble) return;
    variable.dtype = dtype;
    variable.constant.reset();
    variable.dense = true;
    const VariableId copy = builder_.declare(std::move(variable));
    builder_.add(make_node(Op::_to_copy, {argument, Argument::literal(dtype)}, copy, node.origin));
    argument = Argument::of(copy);
  };
  for (Argument& argument : node.arguments) {
    cast(argument);
    for (Argument& item : argument.items) cast(item);
  }
}

void Scope::add(Operation operation, std::vector<Argument> arguments, const Json& source) {
  Node node{std::move(operation), std::move(arguments), {}, origin_of(source)};
  for (const Json& output : source.at("outputs")) node.results.push_back(define(output));
  node.assumes_example_strides =
      reading_.decomposed && node.has(Tag::kReadsStrides) && !model_called(source, *node.row());
  if (autocasts_) cast_as_autocast_did(node);
  builder_.add(std::move(node));
}

// A view cannot span devices, so there PyTorch made a copy.
bool Scope::changes_device(const Json& node) const {
  const auto device_of = [&](const Json& argument) {
    const auto tensor = argument.find("as_tensor");
    if (tensor == argument.end()) return Json();
    return source_.at("tensor_values")
        .at(tensor->at("name").get<std::string>())
        .value("device", Json());
  };
  if (node.at("inputs").empty() || node.at("outputs").size() != 1) return false;
  const Json from = device_of(node.at("inputs").at(0).at("arg"));
  const Json to = device_of(node.at("outputs").at(0));
  return !from.is_null() && !to.is_null() && from != to;
}

bool Scope::read_call(const Json& node, const native::Operator& row) {
  Builder::NamedArguments given;
  for (const Json& input : node.at("inputs"))
    given.emplace_back(input.at("name"), find(input.at("arg")));
  std::optional<std::vector<Argument>> arguments = Builder::bind(row, given);
  if (!arguments) return false;
  if (row.has(Tag::kView) && changes_device(node) && arguments->front().id != kNoVariable) {
    const Argument source = arguments->front();
    const VariableId copy = builder_.declare_like(source.id);
    builder_.add(make_node(Op::clone, {source}, copy, origin_of(node)));
    arguments->front() = Argument::of(copy);
  }
  add(Call{&row}, *std::move(arguments), node);
  return true;
}

// prims.copy_strided(tensor, strides) is a copy into a new tensor with these strides.
void Scope::read_copy_strided(const Json& node) {
  const std::vector<Argument> given = arguments_by_position(node);
  TENON_CHECK(given.size() == 2 && given[0].id != kNoVariable,
              "the graph is damaged (copy_strided has the wrong arguments); export it again");
  const Variable source = builder_.graph()[given[0].id];
  std::vector<Argument> sizes;
  for (int64_t dim = 0; dim < std::ssize(source.example); ++dim) {
    sizes.push_back(Argument::of(builder_.declare({source.name + "_size", false, kLong})));
    builder_.add(
        make_node(Op::sym_size_int, {given[0], Argument::literal(dim)}, sizes.back().id, {}));
  }
  Variable blank = described(node.at("outputs").at(0).at("as_tensor").at("name"));
  const VariableId target = builder_.declare(std::move(blank));
  builder_.add(
      make_node(Op::new_empty_strided, {given[0], Argument::list(sizes), given[1]}, target, {}));
  const Node copy = make_node(Op::copy_, {Argument::of(target), given[0]}, kNoVariable, {});
  add(copy.operation, copy.arguments, node);
}

// with_effects(token, operator, arguments...) calls the operator, and returns a new token before
// its results. Tokens keep effects in order, which the order of the nodes does here.
void Scope::read_with_effects(Json node) {
  Json &inputs = node.at("inputs"), &outputs = node.at("outputs");
  node["target"] = inputs.at(1).at("arg").at("as_operator");
  TENON_CHECK(node["target"] != kWithEffects,
              "the graph is damaged (with_effects wraps itself); export it again");
  define(outputs.at(0));
  outputs.erase(0);
  inputs.erase(inputs.begin(), inputs.begin() + 2);
  if (outputs.size() == 1 && outputs[0].contains("as_none")) outputs.clear();
  if (const native::Operator* row = operator_for(node["target"])) {
    for (size_t i = 0; i < std::min(inputs.size(), row->parameters.size()); ++i) {
      if (inputs[i].at("name") == "") inputs[i]["name"] = row->parameters[i].name;
    }
  }
  read_node(node);
}

void Scope::read_node(const Json& node) {
  std::string target = node.at("target");
  const std::string origin = origin_of(node);
  place_ = short_name(target) + (origin.empty() ? "" : " in " + origin);
  // This operator checks the dtype and the device of the export, which the caller may change.
  if (target == "torch.ops.aten._assert_tensor_metadata.default") return;
  if (target == kWithEffects) return read_with_effects(node);
  if (read_higher_order(node, target)) return;
  if (target == "torch.ops.prims.copy_strided.default") return read_copy_strided(node);
  if (const native::Operator* row = operator_for(target)) {
    if (read_call(node, *row)) return;
    target += " (with other parameters than Tenon's)";
  } else if (target == kExperts && node.at("inputs").size() == 3) {
    const Node call = make_node(Op::_grouped_mm, arguments_by_position(node), kNoVariable, {});
    return add(call.operation, call.arguments, node);
  } else if (const Arithmetic* function = find_qualified_arithmetic(target)) {
    return add(SizeArithmetic{function}, arguments_by_position(node), node);
  }
  reading_.unsupported.insert(short_name(target));
  reading_.lacks_operators = true;
  add(Unsupported{short_name(target)}, {}, node);
}

}  // namespace tenon::program
