// The file's signature: which inputs are weights, and which outputs are updates.
#include "program/pt2/read.h"

#include <tenon/functions.h>

#include "core/json_limits.h"
#include "program/pt2/archive.h"
#include "program/pt2/read_nodes.h"

namespace tenon::program {
namespace {

constexpr int kSchemaMajor = 8;

Json read_json(const Archive& archive, const std::string& name) {
  const std::string text = archive.text(name);
  detail::check_json(text, {.depth = 512, .items = 200'000, .shape_key = "sizes"});
  return Json::parse(text);
}

// Each entry is a whole storage, which several tensors may view.
class Weights {
 public:
  explicit Weights(const Archive& archive) : archive_(archive) {
    for (const std::string kind : {"weights", "constants"}) {
      const std::string folder = "data/" + kind + "/";
      const std::string name = fmt::format("{}{}_{}_config.json", folder, archive.model(), kind);
      if (!archive.contains(name)) continue;
      Json config = read_json(archive, name);
      for (const auto& [key, entry] : config.at("config").items())
        entries_[key] = {folder, std::move(entry)};
    }
  }

  Tensor load(const std::string& name) {
    const auto found = entries_.find(name);
    TENON_CHECK(found != entries_.end(),
                "the archive is damaged (it lacks the weight {}); export it again", name);
    const auto& [folder, entry] = found->second;
    TENON_CHECK(
        !entry.at("use_pickle").get<bool>(),
        "the weight {} is pickled, and Tenon never unpickles; export the model with plain tensors",
        name);
    const Json& metadata = entry.at("tensor_meta");
    const Variable shape = variable_of(name, metadata);
    if (std::ranges::count(shape.example, 0) > 0) return empty(shape.example, shape.dtype);
    const std::string path = folder + entry.at("path_name").get<std::string>();
    Tensor& storage = storages_[path];
    if (!storage.defined()) {
      storage = archive_.bytes(path);
      if (shape.dtype == kBool) storage.clamp_max_(1);  // Kernels count on true being 1.
    }
    TENON_CHECK(storage.numel() > 0,
                "the weight {} has no data; export a model that is not on the meta device", name);
    Shape strides;
    for (const Json& stride : metadata.at("strides")) strides.push_back(example_of(stride));
    Tensor weight;
    try {
      weight = storage.view(shape.dtype)
                   .as_strided(shape.example, strides, example_of(metadata.at("storage_offset")));
    } catch (const Error& error) {
      fail("the archive is damaged (the weight {} does not fit its data: {}); export it again",
           name, error.what());
    }
    // Passes may copy it, repeats and all.
    viewed_ += static_cast<double>(weight.numel()) * static_cast<double>(weight.itemsize());
    TENON_CHECK(viewed_ <= static_cast<double>(archive_.unpacked_limit()),
                "its weights expand to more than the limit of {} bytes for a file of its size",
                archive_.unpacked_limit());

    return weight;
  }

 private:
  const Archive& archive_;
  std::map<std::string, std::pair<std::string, Json>> entries_;
  std::map<std::string, Tensor> storages_;
  double viewed_ = 0;  // Bytes.
};

class Reader {
 public:
  Reader(const Archive& archive, const Json& file)
      : file_(file),
        source_(file.at("graph_module").at("graph")),
        weights_(archive),
        scope_(source_, model_.graph, unsupported_) {}

  Model read() {
    const Json& signature = file_.at("graph_module").at("signature");
    for (size_t i = 0; i < source_.at("inputs").size(); ++i)
      read_input(Union(signature.at("input_specs").at(i)),
                 scope_.define(source_.at("inputs").at(i)).slot);
    read_guards();
    scope_.read_nodes();
    const std::vector<Argument> outputs = scope_.outputs();
    for (size_t i = 0; i < outputs.size(); ++i)
      read_output(Union(signature.at("output_specs").at(i)), outputs[i]);
    model_.info.torch_version = file_.value("torch_version", "");
    model_.info.unsupported.assign(unsupported_.begin(), unsupported_.end());
    model_.info.unchecked_guards = model_.guards.unchecked();
    return std::move(model_);
  }

 private:
  void read_input(const Union& spec, Slot slot) {
    if (spec.key == "constant_input" || (spec.key == "user_input" && slot == kNoSlot)) return;
    if (spec.key == "user_input") return read_user_input(slot);
    if (slot == kNoSlot ||
        (spec.key != "parameter" && spec.key != "buffer" && spec.key != "tensor_constant")) {
      unsupported_.insert("an input of the kind " + spec.key);
      return;
    }
    const std::string name = spec.value.at(spec.key + "_name");
    const Tensor value = weights_.load(name);
    Variable& variable = model_.graph[slot];
    TENON_CHECK(
        variable.is_tensor && value.sizes() == IntArrayRef(variable.example) &&
            value.scalar_type() == variable.dtype,
        "the archive is damaged (the weight {} is not as the graph describes it); export it again",
        name);
    variable.constant = value;
    variable.learned = spec.key == "parameter";
    targets_[name] = slot;
    model_.info.weights.push_back({name, variable.dtype, value.sizes().vec(), variable.dynamic});
  }

  void read_user_input(Slot slot) {
    const Variable& input = model_.graph[slot];
    model_.graph.inputs.push_back(slot);
    model_.example_numbers.push_back(0);
    targets_.emplace("input " + input.name, slot);
    const auto add_size = [&](const std::string& name, const Json& size) {
      if (size.contains("as_int")) return model_.guards.add_size(name, example_of(size));
      model_.guards.add_size(name, size.at("as_expr").at("expr_str").get<std::string>());
    };
    if (input.is_tensor) {
      int64_t dim = 0;
      for (const Json& size : source_.at("tensor_values").at(input.name).at("sizes"))
        add_size(size_name(input.name, dim++), size);
    } else {
      const Json& size = source_.at("sym_int_values").at(input.name);
      add_size(input.name, size);
      model_.example_numbers.back() = example_of(size);
    }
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
    if (!file_.contains("guards_code")) return;
    for (const Json& guard : file_.at("guards_code")) model_.guards.add_condition(guard);
  }

  void read_output(const Union& spec, const Argument& value) {
    constexpr std::string_view kUpdate = "_mutation";
    if (spec.key == "user_output" && value.kind != Argument::kList) {
      model_.graph.outputs.push_back(value);
    } else if (spec.key.ends_with(kUpdate)) {
      const std::string kind = spec.key.substr(0, spec.key.size() - kUpdate.size());
      const std::string name = spec.value.at(kind + "_name");
      const auto target = targets_.find(kind == "user_input" ? "input " + name : name);
      TENON_CHECK(target != targets_.end(),
                  "the graph is damaged (it updates {}, which it lacks); export it again", name);
      model_.graph.nodes.push_back(
          make_node("copy_", {Argument::of(target->second), value}, kNoSlot, name));
    } else {
      unsupported_.insert("an output of the kind " + spec.key);
    }
  }

  const Json& file_;
  const Json& source_;
  Weights weights_;
  Model model_;
  std::set<std::string> unsupported_;
  Scope scope_;
  std::map<std::string, Slot> targets_;  // What an output may update.
};

}  // namespace

Model read_model(const std::string& path) try {
  const Archive archive(path);
  const Json file = read_json(archive, "models/" + archive.model() + ".json");
  const int major = file.at("schema_version").at("major");
  TENON_CHECK(major == kSchemaMajor,
              "its schema has version {}, and this Tenon reads version {}; {}", major, kSchemaMajor,
              major > kSchemaMajor ? "update Tenon, or export with an older PyTorch"
                                   : "export it again with PyTorch 2.9 or later");
  return Reader(archive, file).read();
} catch (const Json::exception& error) {
  fail("the graph is damaged ({}); export it again", error.what());
}

}  // namespace tenon::program
