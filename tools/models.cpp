#include "models.h"

#include <tenon/tenon.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "bench.h"
#include "compare.h"
#include "inspect.h"
#include "npy.h"
#include "request.h"

namespace {

using tenon::Program;
using tenon::Tensor;

std::vector<std::string> floating_dtype_names() {
  std::vector<std::string> names;
  for (const tenon::ScalarType dtype : tenon::scalar_types()) {
    if (tenon::isFloatingType(dtype) && tenon::elementSize(dtype) > 1)
      names.emplace_back(tenon::dtype_name(dtype));
  }
  return names;
}

void run(const Request& request) {
  const Program program = request.load(/*default_tf32=*/false);
  const std::vector<Tensor> results = program.run_named(request.read_inputs(program));
  std::map<std::string, Tensor> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].defined()) outputs.emplace(std::to_string(i), results[i]);
  }
  if (!request.outputs.ends_with(".npy")) return tenon::save_safetensors(request.outputs, outputs);
  for (const auto& [name, output] : outputs) {
    const auto numbered = std::filesystem::path(request.outputs).replace_extension(name + ".npy");
    save_npy(results.size() == 1 ? request.outputs : numbered.string(), output);
  }
}

}  // namespace

void add_plugin_option(CLI::App& command) {
  const auto load = [](const std::vector<std::string>& paths) {
    for (const std::string& path : paths) tenon::load_library(path);
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--plugin", load, "A library of further operators. May be repeated.")
      ->allow_extra_args(false);
}

void add_model_commands(CLI::App& app) {
  const auto request = std::make_shared<Request>();
  const auto add = [&](const char* name, const char* summary, void (*action)(const Request&)) {
    CLI::App* command = app.add_subcommand(name, summary);
    command->add_option("model", request->model, "A file from torch.export.save.")->required();
    command->add_option("--device", request->device, "cpu, cuda or cuda:N.")->capture_default_str();
    command->add_option("--dtype", request->dtype, "The default is the file's.")
        ->check(CLI::IsMember(floating_dtype_names()));
    command->add_option("--weights", request->weights, "Quantise the linear layers as they load.")
        ->check(CLI::IsMember({"int8", "int4", "float8"}));
    command->add_option("--disable", request->disable, "Optimisations to leave out.")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(Program::optimizations()));
    add_plugin_option(*command);
    command->callback([request, action] { action(*request); });
    return command;
  };
  add("inspect", "Show a model's inputs, outputs, weights and regions, or what it lacks.", inspect)
      ->add_flag("--graph", request->prints_graph, "Print the graph before and after the passes.");
  CLI::App* runner = add("run", "Run a model on the tensors of a file.", run);
  runner
      ->add_option("--outputs", request->outputs,
                   "The .safetensors file to write, whose tensors are named 0, 1... Or NAME.npy, "
                   "which for several outputs becomes NAME.0.npy, NAME.1.npy...")
      ->required();
  CLI::App* timer = add("bench", "Time a model, on random inputs unless some are given.", bench);
  timer->add_option("--seconds", request->seconds, "The time to spend.")->capture_default_str();
  timer->add_option("--trace", request->trace, "A JSON file to write, which Perfetto opens.");
  CLI::App* judge = add(
      "compare", "Show how far the options and the optimisations move a model's results.", compare);
  for (CLI::App* command : {runner, timer, judge}) {
    command
        ->add_option("--inputs", request->inputs,
                     "A .safetensors file with inputs by name, FILE.npy for the next input, or "
                     "NAME=FILE.npy. May be repeated.")
        ->allow_extra_args(false);
    command->add_flag("--map-weights", request->map_weights,
                      "Map the weights from the file instead of reading them.");
    command->add_flag("--cudnn-benchmark", request->cudnn_benchmark,
                      "Time cuDNN's engines, and take the fastest.");
    command->add_flag("--tf32,!--no-tf32", request->tf32,
                      "Whether float32 convolutions on a GPU may use TF32. By default bench lets "
                      "them, and the others do not.");
  }
}
