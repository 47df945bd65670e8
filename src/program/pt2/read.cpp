// The file's signature: which inputs are weights, which outputs are updates, and the guards.
#include "program/pt2/read.h"

#include "program/pt2/pytrees.h"
#include "program/pt2/read_nodes.h"
#include "program/pt2/weights.h"

namespace tenon::program {
namespace {

constexpr int kSchemaMajor = 8;

bool is_decomposed(const Json& file) {
  const Json dialects = file.value("verifiers", Json::array());
  return std::find(dialects.begin(), dialects.end(), "ATEN") != dialects.end();
}

class Reader {
 public:
  using WeightLoader = FunctionRef<Tensor(const std::string& name, bool is_parameter)>;

  Reader(const Json& file, WeightLoader load_weight)
      : file_(file),
        source_(file.at("graph_module").at("graph")),
        load_weight_(load_weight),
        reading_{.decomposed = is_decomposed(file)},
        scope_(source_, builder_, reading_) {}

  Model read() {
    const Json& signature = file_.at("graph_module").at("signature");
    for (size_t i = 0; i < source_.at("inputs").size(); ++i)
      read_input(Union(signature.at("input_specs").at(i)), source_.at("inputs").at(i));
    read_guards();
    scope_.read_nodes();
    const std::vector<Argument> outputs = scope_.outputs();
    for (size_t i = 0; i < outputs.size(); ++i)
      read_output(Union(signature.at("output_specs").at(i)), outputs[i]);
    model_.output_tree = read_output_tree(file_.at("graph_module"), outputs_.size());
    model_.graph = std::move(builder_).finish(std::move(outputs_), std::move(updates_));
    model_.graph.has_disjoint_inputs = model_.decomposed = reading_.decomposed;
    model_.lacks_operators = reading_.lacks_operators;
    model_.info.torch_version = file_.value("torch_version", "");
    model_.info.unchecked_guards = model_.guards.unreadable();
    for (const std::string& guard : model_.info.unchecked_guards)
      reading_.unsupported.insert("a way to check the guard " + guard);
    model_.info.unsupported.assign(reading_.unsupported.begin(), reading_.unsupported.end());
    return std::move(model_);
  }

 private:
  void read_input(const Union& spec, const Json& source) {
    const bool is_weight =
        spec.key == "parameter" || spec.key == "buffer" || spec.key == "tensor_constant";
    const std::string name = is_weight ? spec.value.at(spec.key + "_name") : Json("");
    const Argument input = scope_.define_input(source, is_weight ? "the weight " + name : "");
    if (spec.key == "constant_input" || spec.key == "user_input") {
      arguments_.push_back(input);
      if (spec.key == "user_input" && input.id != kNoVariable) read_user_input(input.id);
    } else if (is_weight && input.id != kNoVariable) {
      read_weight(name, input.id, spec.key == "parameter");
    } else if (spec.key != "token") {
      reading_.unsupported.insert("an input of the kind " + spec.key);
    }
  }

  void read_weight(const std::string& name, VariableId id, bool learned) {
    const Variable& variable = builder_.graph()[id];
    targets_[name] = id;
    if (variable.is_tensor && missing_tensor_kind(metadata_of(variable))) return;
    const Tensor value = load_weight_(name, learned);
    TENON_CHECK(
        variable.is_tensor && value.sizes() == IntArrayRef(variable.example) &&
            value.scalar_type() == variable.dtype,
        "the archive is damaged (the weight {} is not as the graph describes it); export it again",
        name);
    builder_.make_constant(id, value, learned);
    model_.info.weights.push_back({name, variable.dtype, value.sizes().vec(), variable.dynamic});
  }

  const Json& metadata_of(const Variable& tensor) const {
    return source_.at("tensor_values").at(tensor.name);
  }

  void read_user_input(VariableId id) {
    const Variable& input = builder_.graph()[id];
    builder_.make_input(id);
    targets_.emplace("input " + input.name, id);
    ExampleInput& example = model_.examples.emplace_back(ExampleInput{input.dtype, input.order});
    const auto add_size = [&](const std::string& name, const Json& size) {
      if (size.contains("as_int")) return model_.guards.add_size(name, example_of(size));
      model_.guards.add_size(name, size.at("as_expr").at("expr_str").get<std::string>());
    };
    if (!input.is_tensor) {
      const Json& size = source_.at("sym_int_values").at(input.name);
      add_size(input.name, size);
      example.number = example_of(size);
      return;
    }
    const Json& metadata = metadata_of(input);
    int64_t dim = 0;
    for (const Json& size : metadata.at("sizes")) {
      add_size(size_name(input.name, dim), size);
      model_.guards.add_layout_property(stride_name(input.name, dim++));
    }
    model_.guards.add_layout_property(offset_name(input.name));
    example.strides = examples_of(metadata.at("strides"));
    example.offset = example_of(metadata.value("storage_offset", Json{{"as_int", 0}}));
  }

  void read_guards() {
    for (const auto& [symbol, range] : file_.at("range_constraints").items()) {
      const auto bound = [&limits = range](const char* key, int64_t absent) {
        return limits.contains(key) && limits.at(key).is_number_integer()
                   ? limits.at(key).get<int64_t>()
                   : absent;
      };
      model_.guards.add_range(symbol, bound("min_val", INT64_MIN), bound("max_val", INT64_MAX));
    }
    const auto conditions = file_.find("guards_code");
    if (conditions == file_.end() || conditions->empty()) return;
    const InputTree tree(file_.at("graph_module"));
    const auto find_input = [&](ArrayRef<PathKey> path) -> std::optional<GuardedInput> {
      const std::optional<size_t> position = tree.find(path);
      if (!position || *position >= arguments_.size()) return std::nullopt;
      const Argument& argument = arguments_[*position];
      if (const auto* fixed = argument.value.get_if<Scalar>()) return *fixed;
      if (argument.id == kNoVariable) return std::nullopt;
      return builder_.graph()[argument.id].name;
    };
    for (const Json& condition : *conditions) model_.guards.add_condition(condition, find_input);
  }

  void read_output(const Union& spec, const Argument& value) {
    if (spec.key == "user_output" && value.kind != Argument::kList) {
      outputs_.push_back(value);
    } else if (spec.key == "buffer_mutation") {
      add_update(spec.value.at("buffer_name"), value);
    } else if (spec.key == "parameter_mutation") {
      add_update(spec.value.at("parameter_name"), value);
    } else if (spec.key == "user_input_mutation") {
      add_update("input " + spec.value.at("user_input_name").get<std::string>(), value);
    } else if (spec.key != "token") {
      reading_.unsupported.insert("an output of the kind " + spec.key);
    }
  }

  void add_update(const std::string& name, const Argument& value) {
    const auto target = targets_.find(name);
    TENON_CHECK(target != targets_.end(),
                "the graph is damaged (it updates {}, which it lacks); export it again", name);
    updates_.push_back({target->second, value});
  }

  const Json& file_;
  const Json& source_;
  WeightLoader load_weight_;
  Model model_;
  Builder builder_;
  Reading reading_;
  Scope scope_;
  std::vector<Argument> arguments_;            // These are the flattened arguments of `forward`.
  std::map<std::string, VariableId> targets_;  // An output may update any of these.
  std::vector<Argument> outputs_;
  std::vector<Builder::Update> updates_;
};

Model read_traced(const detail::TracedGraph& traced) {
  // The passes compute on the CPU, and some change a weight in place.
  const auto copy_of = [&](const std::string& name, bool) {
    return traced.parameters.at(name).to(TensorOptions(kCPU), false, /*copy=*/true);
  };
  Model model = Reader(Json::parse(traced.json), copy_of).read();
  for (const VariableId id : model.graph.inputs)
    model.graph[id].is_resident = traced.resident_inputs.contains(model.graph[id].name);
  return model;
}

}  // namespace

Model read_model(const Source& source, WeightAccess access) try {
  if (source.traced != nullptr) return read_traced(*source.traced);
  const Archive archive(source);
  const Json file = read_json(archive, "models/" + archive.model() + ".json");
  const int major = file.at("schema_version").at("major");
  TENON_CHECK(major == kSchemaMajor,
              "its schema has version {}, and this Tenon reads version {}; {}", major, kSchemaMajor,
              major > kSchemaMajor ? "update Tenon, or export with an older PyTorch"
                                   : "export it again with PyTorch 2.9 or later");
  Weights weights(archive, access);
  const auto load = [&](const std::string& name, bool is_parameter) {
    return weights.load(name, is_parameter);
  };
  return Reader(file, load).read();
} catch (const Json::exception& error) {
  fail("the graph is damaged ({}); export it again", error.what());
}

}  // namespace tenon::program
