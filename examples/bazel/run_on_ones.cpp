// Runs an exported model on inputs that are all ones, and prints the sum of each output.
#include <tenon/tenon.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: run_on_ones MODEL.pt2\n";
    return 2;
  }
  const auto model = tenon::Program::load(argv[1]);
  std::vector<tenon::Tensor> inputs;
  for (const tenon::TensorInfo& input : model.inputs())
    inputs.push_back(tenon::ones(input.example, input.dtype.value_or(tenon::kFloat)));
  for (const tenon::Tensor& output : model(inputs)) {
    if (output.defined()) std::cout << output.sum().item<double>() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
