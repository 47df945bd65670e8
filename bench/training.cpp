// Times training steps. It builds against Tenon or libtorch, and training.py compares the two.
// Usage: PROGRAM resnet50|gpt2|mlp cpu|cuda [graph]
#include <torch/torch.h>

#include <chrono>
#include <iostream>

#ifdef LIBTORCH_CUDA
#include <c10/cuda/CUDACachingAllocator.h>
#endif

namespace {

namespace nn = torch::nn;
using torch::Tensor;

nn::Conv2d convolution(int64_t in, int64_t out, int64_t size, int64_t stride = 1) {
  return nn::Conv2d(nn::Conv2dOptions(in, out, size).stride(stride).padding(size / 2).bias(false));
}

struct Bottleneck : nn::Module {
  Bottleneck(int64_t in, int64_t width, int64_t stride)
      : layers(register_module(
            "layers",
            nn::Sequential(convolution(in, width, 1), nn::BatchNorm2d(width), nn::ReLU(true),
                           convolution(width, width, 3, stride), nn::BatchNorm2d(width),
                           nn::ReLU(true), convolution(width, 4 * width, 1),
                           nn::BatchNorm2d(4 * width)))) {
    if (in != 4 * width)
      shortcut = register_module("shortcut", nn::Sequential(convolution(in, 4 * width, 1, stride),
                                                            nn::BatchNorm2d(4 * width)));
  }

  Tensor forward(const Tensor& x) {
    return layers->forward(x).add_(shortcut ? shortcut->forward(x) : x).relu_();
  }

  nn::Sequential layers, shortcut = nullptr;
};

nn::Sequential resnet50() {
  nn::Sequential model(convolution(3, 64, 7, 2), nn::BatchNorm2d(64), nn::ReLU(true),
                       nn::MaxPool2d(nn::MaxPool2dOptions(3).stride(2).padding(1)));
  int64_t in = 64, width = 64;
  for (const int blocks : {3, 4, 6, 3}) {
    for (int i = 0; i < blocks; ++i, in = 4 * width)
      model->push_back(std::make_shared<Bottleneck>(in, width, i == 0 && width > 64 ? 2 : 1));
    width *= 2;
  }
  model->extend(*nn::Sequential(nn::AdaptiveAvgPool2d(1), nn::Flatten(), nn::Linear(in, 1000)));
  return model;
}

constexpr int64_t kWidth = 768, kHeads = 12, kLength = 1024, kVocabulary = 50257;

nn::LayerNorm layer_norm() { return nn::LayerNorm(nn::LayerNormOptions({kWidth})); }

struct Block : nn::Module {
  Tensor forward(const Tensor& x) {
    const auto heads = projections->forward(x)
                           .view({x.size(0), x.size(1), 3 * kHeads, -1})
                           .transpose(1, 2)
                           .chunk(3, 1);
    const Tensor attended = torch::scaled_dot_product_attention(heads[0], heads[1], heads[2], {}, 0,
                                                                /*is_causal=*/true);
    const Tensor sum = x + mix(attended.transpose(1, 2).flatten(2));
    return sum + feed_forward->forward(sum);
  }

  nn::Sequential projections =
      register_module("projections", nn::Sequential(layer_norm(), nn::Linear(kWidth, 3 * kWidth)));
  nn::Linear mix = register_module("mix", nn::Linear(kWidth, kWidth));
  nn::Sequential feed_forward = register_module(
      "feed_forward", nn::Sequential(layer_norm(), nn::Linear(kWidth, 4 * kWidth),
                                     nn::GELU(nn::GELUOptions().approximate("tanh")),
                                     nn::Linear(4 * kWidth, kWidth)));
};

struct Gpt2 : nn::Module {
  Gpt2() {
    for (int i = 0; i < 12; ++i) blocks->push_back(std::make_shared<Block>());
    blocks->push_back(layer_norm());
  }

  Tensor forward(const Tensor& tokens) {
    return torch::linear(blocks->forward(torch::embedding(words, tokens) + places), words)
        .flatten(0, 1);
  }

  Tensor words = register_parameter("words", torch::randn({kVocabulary, kWidth}) * 0.02);
  Tensor places = register_parameter("places", torch::randn({kLength, kWidth}) * 0.02);
  nn::Sequential blocks = register_module("blocks", nn::Sequential());
};

struct Job {
  nn::Sequential model;
  Tensor input, target;
  std::unique_ptr<torch::optim::Optimizer> optimizer;
};

// The large models are in bfloat16, except for the batch norms.
Job job_for(const std::string& name, torch::Device device) {
  Job job;
  if (name == "resnet50") {
    job.model = resnet50();
    for (const auto& module : job.model->modules()) {
      if (auto* layer = module->as<nn::Conv2d>())
        layer->weight.set_data(
            layer->weight.detach().contiguous(torch::MemoryFormat::ChannelsLast));
      if (module->as<nn::Conv2d>() != nullptr || module->as<nn::Linear>() != nullptr)
        module->to(torch::kBFloat16);
    }
    job.input = torch::randn({64, 3, 224, 224}, torch::kBFloat16)
                    .contiguous(torch::MemoryFormat::ChannelsLast);
    job.target = torch::randint(1000, {64}, torch::kLong);
  } else if (name == "gpt2") {
    job.model->push_back(std::make_shared<Gpt2>());
    job.model->to(torch::kBFloat16);
    job.input = torch::randint(kVocabulary, {8, kLength}, torch::kLong);
    job.target = job.input.roll(-1, 1).flatten();
  } else {
    TORCH_CHECK(name == "mlp", "expected resnet50, gpt2 or mlp, got ", name);
    job.model = nn::Sequential(nn::Linear(64, 128), nn::ReLU(), nn::Linear(128, 128), nn::ReLU(),
                               nn::Linear(128, 10));
    job.input = torch::randn({32, 64});
    job.target = torch::randint(10, {32}, torch::kLong);
  }
  job.model->to(device);
  job.input = job.input.to(device);
  job.target = job.target.to(device);
  if (name == "resnet50") {
    job.optimizer = std::make_unique<torch::optim::SGD>(
        job.model->parameters(), torch::optim::SGDOptions(0.01).momentum(0.9));
  } else {
    job.optimizer = std::make_unique<torch::optim::AdamW>(job.model->parameters(),
                                                          torch::optim::AdamWOptions(3e-4));
  }
  return job;
}

// Returns the most bytes that tensors have held since the last call.
int64_t take_peak_memory() {
  int64_t peak = 0;
#ifndef LIBTORCH
  peak = static_cast<int64_t>(torch::cuda::max_memory_allocated());
  torch::cuda::reset_peak_memory_stats();
#elif defined(LIBTORCH_CUDA)
  peak = c10::cuda::CUDACachingAllocator::getDeviceStats(0).allocated_bytes[0].peak;
  c10::cuda::CUDACachingAllocator::resetPeakStats(0);
#endif
  return peak;
}

// Returns the median of seven rounds.
double seconds_for(const std::function<void()>& step, int count, bool on_gpu) {
  std::vector<double> rounds;
  for (int round = 0; round < 7; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) step();
    if (on_gpu) torch::cuda::synchronize();
    rounds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count);
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[3];
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> given(argv + 1, argv + argc);
  TORCH_CHECK(given.size() >= 2, "usage: ", argv[0], " resnet50|gpt2|mlp cpu|cuda [graph]");
  const torch::Device device(given[1]);
  torch::globalContext().setBenchmarkCuDNN(true);
  const Job job = job_for(given[0], device);
  nn::Sequential model = job.model;
  Tensor loss;
  std::function<void()> step = [&] {
    job.optimizer->zero_grad();
    loss = nn::functional::cross_entropy(model->forward(job.input), job.target);
    loss.backward();
    job.optimizer->step();
  };
  step();
  const auto first_loss = loss.item<double>();
  if (device.is_cuda()) take_peak_memory();
#ifndef LIBTORCH
  std::optional<torch::cuda::Graph> graph;
  if (given.size() > 2) {
    graph.emplace().capture(step);
    step = [&] { graph->replay(); };
  }
#endif
  const double seconds = seconds_for(step, given[0] == "mlp" ? 200 : 4, device.is_cuda());
  std::cout << seconds << ' ' << (device.is_cuda() ? take_peak_memory() : 0) << ' ' << first_loss
            << ' ' << loss.item<double>() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
