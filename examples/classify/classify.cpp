// Names the subject of a photograph with ResNet-18.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "photograph.h"
#include "resnet.h"

namespace {

using tenon::Tensor;

void print_best(const Tensor& logits, const std::string& labels_path) {
  const nlohmann::json labels =
      labels_path.empty() ? nlohmann::json::object()
                          : nlohmann::json::parse(std::ifstream(labels_path)).at("id2label");
  const auto [chances, classes] =
      logits.softmax(0, tenon::kFloat).topk(std::min<int64_t>(5, logits.numel()));
  for (int64_t i = 0; i < classes.numel(); ++i) {
    const std::string number = std::to_string(classes[i].item<int64_t>());
    std::cout << std::fixed << std::setprecision(1) << std::setw(5)
              << 100 * chances[i].item<double>() << "%  " << labels.value(number, "class " + number)
              << '\n';
  }
}

// Returns the median of several rounds of calls. It uses the wall clock, so the host's cost counts.
double seconds_per_call(const ResNet18& network, const Tensor& images) {
  const int calls = images.is_cuda() ? 50 : 1;
  std::vector<double> rounds;
  for (int round = 0; round < 11; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) network(images);
    if (images.is_cuda()) tenon::cuda::synchronize();
    rounds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls);
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, tenon::ScalarType> dtypes = {
      {"float32", tenon::kFloat}, {"float16", tenon::kHalf}, {"bfloat16", tenon::kBFloat16}};
  std::string weights, photograph, labels, logits_path;
  std::string device = tenon::cuda::is_available() ? "cuda" : "cpu";
  std::string dtype = "float32";
  std::vector<int64_t> batches;
  CLI::App app("Names the subject of a photograph with ResNet-18.", "classify");
  app.add_option("weights", weights, "A .safetensors file.")->required();
  app.add_option("photograph", photograph, "A PNG or JPEG file.")->required();
  app.add_option("--labels", labels, "A JSON file whose id2label names the classes.")
      ->check(CLI::ExistingFile);
  app.add_option("--device", device, "cpu or cuda.")->capture_default_str();
  app.add_option("--dtype", dtype)->check(CLI::IsMember(dtypes))->capture_default_str();
  app.add_option("--logits", logits_path, "Save the logits to this .safetensors file.");
  app.add_option("--time", batches, "Time the network at these batch sizes.")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);

  tenon::globalContext().setAllowTF32CuDNN(false);
  tenon::globalContext().setBenchmarkCuDNN(!batches.empty());
  const ResNet18 network(weights, device, dtypes.at(dtype));
  const Tensor image = load_photograph(photograph, device).to(dtypes.at(dtype));
  const Tensor logits = network(image);
  print_best(logits[0], labels);
  if (!logits_path.empty()) tenon::save_safetensors(logits_path, {{"logits", logits}});
  for (const int64_t batch : batches) {
    const Tensor images =
        image.expand({batch, -1, -1, -1}).contiguous(tenon::MemoryFormat::ChannelsLast);
    std::cout << "batch " << batch << ": " << 1e6 * seconds_per_call(network, images) << " us\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "classify: " << error.what() << '\n';
  return 1;
}
