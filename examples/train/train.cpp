// Trains a spatial-transformer network to tell four shapes apart, wherever they lie in the image.
#include <CLI/CLI.hpp>
#include <iomanip>
#include <iostream>

#include "network.h"

namespace {

using tenon::Tensor;

constexpr int64_t kBatch = 64;
constexpr int64_t kBatches = 16;

// Draws flat bars, upright bars, crosses and rings, each at a random position and with noise.
Tensors make_data(tenon::TensorOptions options) {
  const int64_t count = kBatch * kBatches;
  const Tensor labels = tenon::randint(kClasses, count, options.dtype(tenon::kLong));
  const Tensor line = tenon::linspace(-1, 1, kSide, options);
  const auto offsets = [&] { return tenon::rand({count, 1, 1, 1}, options) - 0.5; };
  const Tensor x = (line - offsets()).abs();
  const Tensor y = (line.unsqueeze(1) - offsets()).abs();
  const Tensor flat = (x < 0.45) & (y < 0.12);
  const Tensor upright = (x < 0.12) & (y < 0.45);
  const Tensor shapes =
      tenon::cat({flat, upright, flat | upright, (x.hypot(y) - 0.35).abs() < 0.1}, 1);
  const Tensor chosen = shapes.take_along_dim(labels.view({-1, 1, 1, 1}), 1).to(options);
  return {{"images", chosen + 0.2 * tenon::randn_like(chosen)}, {"labels", labels}};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, tenon::ScalarType> dtypes = {{"float32", tenon::kFloat},
                                                           {"float64", tenon::kDouble}};
  std::string device = tenon::cuda::is_available() ? "cuda" : "cpu";
  std::string dtype = "float32";
  std::string start_path;
  int64_t steps = 200;
  double rate = 0.02;
  CLI::App app("Trains a spatial-transformer network, and prints the loss of each step.", "train");
  app.add_option("--device", device, "cpu or cuda.")->capture_default_str();
  app.add_option("--dtype", dtype)->check(CLI::IsMember(dtypes))->capture_default_str();
  app.add_option("--steps", steps)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--rate", rate, "The learning rate.")->capture_default_str();
  app.add_option("--save-start", start_path,
                 "Save the data and the first parameters to this .safetensors file.");
  CLI11_PARSE(app, argc, argv);

  tenon::globalContext().setAllowTF32CuDNN(false);
  tenon::manual_seed(0);
  const tenon::TensorOptions options = tenon::device(tenon::Device(device)).dtype(dtypes.at(dtype));
  const Tensors parameters = initial_parameters(options);
  const Tensors data = make_data(options);
  if (!start_path.empty()) {
    Tensors start = parameters;
    start.insert(data.begin(), data.end());
    tenon::save_safetensors(start_path, start);
  }

  Tensors gradients;
  for (int64_t step = 0; step < steps; ++step) {
    const auto batch = [&](const char* name) {
      return data.at(name).narrow(0, step % kBatches * kBatch, kBatch);
    };
    const Tensor loss = loss_and_gradients(parameters, batch("images"), batch("labels"), gradients);
    for (const auto& [name, parameter] : parameters) parameter.sub_(gradients.at(name), rate);
    std::cout << "step " << step << ": " << std::setprecision(12) << loss.item<double>() << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "train: " << error.what() << '\n';
  return 1;
}
