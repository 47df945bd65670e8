#include "compare.h"

#include <fmt/format.h>
#include <tenon/tenon.h>

#include <algorithm>
#include <cmath>

#include "inspect.h"

namespace {

using tenon::Program;
using tenon::RegionError;
using tenon::Tensor;

constexpr size_t kListedRegions = 10;

// Lists the regions at which the error grows most, since all that follow one inherit its error.
void print_worst(const std::vector<RegionError>& errors) {
  std::vector<std::pair<double, size_t>> rises;
  double highest = 0;
  for (size_t i = 0; i < errors.size(); ++i) {
    const double error = std::isnan(errors[i].error) ? HUGE_VAL : errors[i].error;
    if (error > highest) rises.emplace_back(error - highest, i);
    highest = std::max(highest, error);
  }
  std::ranges::sort(rises, std::greater());
  rises.resize(std::min(rises.size(), kListedRegions));
  if (!rises.empty())
    fmt::print("Regions that raise the error most:\n  {:<8} {:<8}\n", "error", "rise");
  for (const auto& [rise, i] : rises)
    fmt::print("  {:<8.1e} {:<8.1e} {}\n", errors[i].error, rise, described(errors[i].region));
}

}  // namespace

void compare(const Request& request) {
  const Program program = request.load(/*default_tf32=*/false);
  Request plain;
  plain.model = request.model;
  plain.tf32 = request.tf32;
  plain.cudnn_benchmark = request.cudnn_benchmark;
  plain.disable = Program::optimizations();
  const Program reference = plain.load(/*default_tf32=*/false);
  const std::map<std::string, Tensor> named = request.given_or_random_inputs(reference);
  // A model may write its inputs and its buffers, so each run has its own.
  const auto copies = [&] {
    std::map<std::string, Tensor> inputs = named;
    for (auto& [name, input] : inputs) input = input.clone();
    tenon::manual_seed(0);
    return inputs;
  };
  const std::vector<Tensor> expected = reference.session().run_named(copies());
  const std::vector<Tensor> actual = program.session().run_named(copies());
  fmt::print(
      "The reference is the file's dtype on the CPU, without optimisations. An error is the "
      "norm of the\ndifference over the norm of the reference.\nOutputs:\n");
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i].defined() && actual[i].sizes() != expected[i].sizes()) {
      fmt::print("  {}: shape [{}] instead of [{}]\n", i, fmt::join(actual[i].sizes(), ", "),
                 fmt::join(expected[i].sizes(), ", "));
    } else if (actual[i].defined()) {
      fmt::print("  {}: error {:.1e}\n", i, tenon::relative_error(actual[i], expected[i]));
    }
  }
  std::vector<Tensor> inputs;
  for (const tenon::TensorInfo& input : program.inputs()) inputs.push_back(named.at(input.name));
  print_worst(program.compare(reference, inputs));
}
