#include "program/pt2/pytrees.h"

namespace tenon::program {
namespace {

// Returns the keys of a container's children as a JSON array, or null for a sequence. Dictionaries
// and most registered classes keep that array as their context. A dataclass keeps it first in a
// pair, before the names of its fields that were None.
Json keys_of(const Json& spec, const Json& namedtuples) {
  const Json& context = spec.at("context");
  if (spec.at("type") == "collections.namedtuple")
    return namedtuples.value(context.get<std::string>(), Json::object())
        .value("field_names", Json());
  if (context.is_object()) return context.value("dict_context", Json());
  if (!context.is_string() || !context.get<std::string>().starts_with('[')) return {};
  const Json listed = parse_json(context.get<std::string>());
  return !listed.empty() && listed[0].is_array() ? listed[0] : listed;
}

std::optional<PathKey> key_of(const Json& key) {
  if (key.is_string()) return key.get<std::string>();
  if (key.is_number_integer()) return key.get<int64_t>();
  return std::nullopt;
}

OutputTree read_outputs(const Json& spec, const Json& namedtuples, size_t& leaves) {
  if (spec.at("type").is_null()) return {OutputTree::kOutput, {}, leaves++, {}};
  const Json keys = keys_of(spec, namedtuples);
  const Json& children = spec.at("children_spec");
  OutputTree tree;
  if (spec.at("type") == "builtins.list") tree.kind = OutputTree::kList;
  if (keys.is_array() && keys.size() == children.size()) tree.kind = OutputTree::kDictionary;
  for (size_t i = 0; i < children.size(); ++i) {
    OutputTree& child =
        tree.children.emplace_back(read_outputs(children.at(i), namedtuples, leaves));
    if (tree.kind == OutputTree::kDictionary)
      child.name = keys[i].is_string() ? keys[i].get<std::string>() : keys[i].dump();
  }
  return tree;
}

}  // namespace

OutputTree read_output_tree(const Json& module, size_t count) {
  const Json::json_pointer place("/module_call_graph/0/signature/out_spec");
  if (module.contains(place)) {
    size_t leaves = 0;
    OutputTree tree =
        read_outputs(parse_json(module.at(place).get<std::string>()).at(1),
                     module.value("treespec_namedtuple_fields", Json::object()), leaves);
    if (leaves == count) return tree;
  }
  OutputTree flat;
  for (size_t i = 0; i < count; ++i) flat.children.push_back({OutputTree::kOutput, {}, i, {}});
  return flat;
}

InputTree::InputTree(const Json& module) {
  const Json& signature = module.at("module_call_graph").at(0).at("signature");
  const Json spec = parse_json(signature.at("in_spec").get<std::string>()).at(1);
  // The root is a pair of the positional and the keyword arguments.
  for (Branch& group :
       read(spec, module.value("treespec_namedtuple_fields", Json::object())).children) {
    for (Branch& argument : group.children) arguments_.children.push_back(std::move(argument));
  }
  for (const Json& name : signature.value("forward_arg_names", Json()))
    arguments_.keys.push_back(key_of(name));
  arguments_.keys.resize(arguments_.children.size());
}

InputTree::Branch InputTree::read(const Json& spec, const Json& namedtuples) {
  if (spec.at("type").is_null()) return {leaves_++, {}, {}};
  Branch branch;
  const Json keys = keys_of(spec, namedtuples);
  const Json& children = spec.at("children_spec");
  for (const Json& child : children) {
    const size_t index = branch.children.size();
    branch.keys.push_back(keys.is_array() && keys.size() == children.size()
                              ? key_of(keys[index])
                              : PathKey(static_cast<int64_t>(index)));
    branch.children.push_back(read(child, namedtuples));
  }
  return branch;
}

const InputTree::Branch* InputTree::descend(const Branch* branch, ArrayRef<PathKey> path) {
  for (const PathKey& key : path) {
    if (branch == nullptr) break;
    const auto found = std::ranges::find(branch->keys, key);
    branch =
        found != branch->keys.end() ? &branch->children[found - branch->keys.begin()] : nullptr;
  }
  return branch;
}

const InputTree::Branch* InputTree::argument_named(const PathKey& name) const {
  return descend(&arguments_, name);
}

std::optional<size_t> InputTree::find(ArrayRef<PathKey> path) const {
  const auto* name = path.empty() ? nullptr : std::get_if<std::string>(&path[0]);
  if (name == nullptr) return std::nullopt;
  const Branch* found = argument_named(*name);
  if (found != nullptr || path.size() == 1) {
    found = descend(found, path.slice(1));
  } else if (const auto* index = std::get_if<int64_t>(&path[1])) {
    // Strict export numbers the flattened arguments. The items of *args are named "args_0" and on.
    if (*name == "flat_args" && path.size() == 2 && *index >= 0 && size_t(*index) < leaves_)
      return *index;
    found = descend(argument_named(fmt::format("{}_{}", *name, *index)), path.slice(2));
  } else {
    found = descend(argument_named(path[1]), path.slice(2));  // It is an item of **kwargs.
  }
  return found != nullptr ? found->leaf : std::nullopt;
}

}  // namespace tenon::program
