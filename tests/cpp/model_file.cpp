#include "model_file.h"

#include <fmt/format.h>
#include <unistd.h>
#include <zip.h>

#include <filesystem>

namespace tenon::test {
namespace {

// A size of -1 stands for the dynamic batch size.
std::string metadata(IntArrayRef sizes) {
  std::vector<std::string> dims(sizes.size()), strides(sizes.size());
  int64_t stride = 1;
  for (size_t dim = sizes.size(); dim-- > 0; stride *= sizes[dim]) {
    dims[dim] = sizes[dim] < 0 ? R"j({"as_expr":{"expr_str":"Symbol('s0')","hint":{"as_int":2}}})j"
                               : fmt::format(R"({{"as_int":{}}})", sizes[dim]);
    strides[dim] = fmt::format(R"({{"as_int":{}}})", stride);
  }
  return fmt::format(R"({{"dtype":7,"sizes":[{}],"strides":[{}],"storage_offset":{{"as_int":0}}}})",
                     fmt::join(dims, ","), fmt::join(strides, ","));
}

std::string named(const char* name) {
  return fmt::format(R"({{"as_tensor":{{"name":"{}"}}}})", name);
}

std::string node(const char* target, const std::map<std::string, std::string>& arguments,
                 const char* result) {
  std::vector<std::string> inputs;
  inputs.reserve(arguments.size());
  for (const auto& [name, value] : arguments)
    inputs.push_back(fmt::format(R"({{"name":"{}","arg":{}}})", name, value));
  return fmt::format(
      R"({{"target":"torch.ops.aten.{}","inputs":[{}],"outputs":[{}],"metadata":{{}}}})", target,
      fmt::join(inputs, ","), named(result));
}

std::string graph() {
  const std::string nodes[] = {
      node("conv2d.default", {{"input", named("x")}, {"weight", named("filters")}}, "a"),
      node("relu.default", {{"self", named("a")}}, "b"),
      node("mean.dim", {{"self", named("b")}, {"dim", R"({"as_ints":[2,3]})"}}, "c"),
      node("linear.default", {{"input", named("c")}, {"weight", named("matrix")}}, "d"),
      node("layer_norm.default",
           {{"input", named("d")}, {"normalized_shape", R"({"as_ints":[16]})"}}, "e")};
  const std::string values =
      fmt::format(R"("filters":{0},"matrix":{1},"x":{2},"a":{3},"b":{3},"c":{4},"d":{5},"e":{5})",
                  metadata({8, 4, 3, 3}), metadata({16, 8}), metadata({-1, 4, 8, 8}),
                  metadata({-1, 8, 6, 6}), metadata({-1, 8}), metadata({-1, 16}));
  return fmt::format(
      R"({{"schema_version":{{"major":8}},"range_constraints":{{}},"graph_module":{{"graph":{{
          "inputs":[{},{},{}],"outputs":[{}],"nodes":[{}],"tensor_values":{{{}}}}},
          "signature":{{"output_specs":[{{"user_output":{{}}}}],"input_specs":[
          {{"parameter":{{"parameter_name":"filters"}}}},{{"parameter":{{"parameter_name":"matrix"}}}},
          {{"user_input":{{}}}}]}}}}}})",
      named("filters"), named("matrix"), named("x"), named("e"), fmt::join(nodes, ","), values);
}

}  // namespace

void write_archive(const std::string& path, const std::map<std::string, std::string>& entries) {
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  if (archive == nullptr) throw std::runtime_error("cannot write " + path);
  for (const auto& [name, bytes] : entries) {
    const int64_t index = zip_file_add(
        archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
  }
  if (zip_close(archive) != 0) throw std::runtime_error("cannot write " + path);
}

SmallModel::SmallModel() : filters_(randn({8, 4, 3, 3})), matrix_(randn({16, 8})) {}

Program SmallModel::load(const ProgramOptions& options) const {
  std::map<std::string, std::string> entries{{"models/model.json", graph()}};
  std::vector<std::string> weights;
  for (const auto& [name, tensor] : {std::pair("filters", filters_), {"matrix", matrix_}}) {
    entries[std::string("data/weights/") + name].assign(static_cast<const char*>(tensor.data_ptr()),
                                                        tensor.nbytes());
    weights.push_back(
        fmt::format(R"("{0}":{{"path_name":"{0}","use_pickle":false,"tensor_meta":{1}}})", name,
                    metadata(tensor.sizes())));
  }
  entries["data/weights/model_weights_config.json"] =
      fmt::format(R"({{"config":{{{}}}}})", fmt::join(weights, ","));
  const std::string path =
      std::filesystem::temp_directory_path() / fmt::format("tenon-{}.pt2", getpid());
  write_archive(path, entries);
  Program program = Program::load(path, options);
  std::filesystem::remove(path);
  return program;
}

Tensor SmallModel::operator()(const Tensor& x) const {
  return layer_norm(linear(conv2d(x.cpu(), filters_).relu().mean({2, 3}), matrix_), {16});
}

}  // namespace tenon::test
