// A libtorch program that trains with each kind of layer and optimiser. Built against either
// library, it prints the same names and numbers. It draws no random number, since those would
// differ.
#include <torch/torch.h>

#include <iomanip>
#include <iostream>

namespace {

namespace nn = torch::nn;
namespace F = torch::nn::functional;
namespace optim = torch::optim;
using torch::Tensor;

Tensor wave(torch::IntArrayRef sizes) {
  static double phase = 0;
  const Tensor shape = torch::empty(sizes);
  return (torch::arange(shape.numel(), torch::kF64).square() * 0.37 + ++phase).sin().view(sizes);
}

Tensor classes(torch::IntArrayRef sizes, int64_t count) {
  return (wave(sizes) * 1000).abs().to(torch::kI64) % count;
}

void prepare(nn::Module& module) {
  for (const auto& item : module.named_parameters()) item->set_data(wave(item->sizes()) / 3);
  for (const auto& item : module.named_buffers()) {
    if (item->is_floating_point()) item->set_data(item->to(torch::kF64));
  }
}

// Prints the module's names, and its losses over a few steps and in evaluation.
void train(const char* name, nn::Module& module, const std::function<Tensor()>& forward) {
  prepare(module);
  std::cout << name;
  for (const auto& item : module.named_parameters())
    std::cout << ' ' << item.key() << item->sizes();
  for (const auto& item : module.named_buffers()) std::cout << ' ' << item.key();
  optim::SGD optimizer(module.parameters(), 0.05);
  for (int step = 0; step < 4; ++step) {
    module.train(step < 3);
    optimizer.zero_grad();
    const Tensor output = forward();
    const Tensor loss =
        (output.flatten() - torch::linspace(-1, 1, output.numel(), torch::kF64)).square().mean();
    loss.backward();
    optimizer.step();
    std::cout << ' ' << loss.item<double>();
  }
  std::cout << '\n';
}

void train(const char* name, nn::Sequential model, const Tensor& input) {
  train(name, *model, [&] { return model->forward(input); });
}

void train_feed_forward_layers() {
  train(
      "images",
      nn::Sequential(
          nn::Conv2d(nn::Conv2dOptions(2, 4, {3, 2}).padding(torch::kSame)), nn::BatchNorm2d(4),
          nn::ReLU(true), nn::MaxPool2d(nn::MaxPool2dOptions(2).stride(1)), nn::ReflectionPad2d(1),
          nn::Conv2d(
              nn::Conv2dOptions(4, 8, 3).groups(2).padding(1).padding_mode(torch::kCircular)),
          nn::GroupNorm(2, 8), nn::PReLU(), nn::PixelShuffle(2), nn::AvgPool2d(2),
          nn::ConvTranspose2d(nn::ConvTranspose2dOptions(2, 3, 3).stride(2).output_padding(1)),
          nn::InstanceNorm2d(nn::InstanceNorm2dOptions(3).affine(true)), nn::LocalResponseNorm(2),
          nn::Upsample(nn::UpsampleOptions()
                           .scale_factor(std::vector{0.6, 1.5})
                           .mode(torch::kBilinear)
                           .align_corners(false)),
          nn::ZeroPad2d(nn::ZeroPad2dOptions({1, 0, 2, 0})),
          nn::AdaptiveAvgPool2d(nn::AdaptiveAvgPool2dOptions({2, 3})), nn::Flatten(),
          nn::Linear(18, 3)),
      wave({3, 2, 6, 5}));
  train("signals",
        nn::Sequential(nn::Conv1d(2, 4, 3),
                       nn::BatchNorm1d(nn::BatchNormOptions(4).momentum(std::nullopt)), nn::GLU(1),
                       nn::MaxPool1d(2), nn::ConvTranspose1d(2, 2, 2), nn::AvgPool1d(2),
                       nn::AdaptiveMaxPool1d(2), nn::LayerNorm(nn::LayerNormOptions({2, 2}))),
        wave({4, 2, 16}));
  train("volumes",
        nn::Sequential(nn::Conv3d(1, 2, 2), nn::BatchNorm3d(2), nn::ReplicationPad3d(1),
                       nn::MaxPool3d(2)),
        wave({2, 1, 4, 4, 4}));
  train("activations",
        nn::Sequential({{"in", nn::Linear(5, 6)},
                        {"a", nn::ELU()},
                        {"b", nn::SELU()},
                        {"c", nn::CELU()},
                        {"d", nn::GELU()},
                        {"e", nn::SiLU()},
                        {"f", nn::Mish()},
                        {"g", nn::LeakyReLU()},
                        {"h", nn::Softsign()},
                        {"i", nn::Hardtanh()},
                        {"j", nn::Softplus()},
                        {"k", nn::ReLU6()},
                        {"l", nn::Tanh()},
                        {"m", nn::LogSigmoid()},
                        {"n", nn::Softmin(1)},
                        {"o", nn::Functional(torch::sigmoid)},
                        {"p", nn::LogSoftmax(1)}}),
        wave({4, 5}));
  train("tables",
        nn::Sequential(nn::Embedding(nn::EmbeddingOptions(7, 3).padding_idx(1).max_norm(0.4)),
                       nn::Identity()),
        classes({4, 5}, 7));
  nn::EmbeddingBag bags(7, 3);
  const Tensor words = classes({4, 5}, 7), left = wave({4, 2}), right = wave({4, 3});
  train("bags", *bags, [&] { return bags(words); });
  nn::Bilinear bilinear(2, 3, 4);
  train("bilinear", *bilinear, [&] { return bilinear(left, right); });
}

void train_sequence_layers() {
  const Tensor x = wave({5, 3, 4}), y = wave({2, 3, 4});
  nn::LSTM lstm(nn::LSTMOptions(4, 6).num_layers(2).bidirectional(true).proj_size(3));
  train("lstm", *lstm, [&] { return std::get<0>(lstm(x)); });
  nn::GRU gru(nn::GRUOptions(4, 3).bidirectional(true));
  train("gru", *gru, [&] {
    const auto [output, last] = gru->forward_with_packed_input(
        nn::utils::rnn::pack_padded_sequence(x, torch::tensor({2, 5, 3}), false, false));
    return torch::cat(
        {std::get<0>(nn::utils::rnn::pad_packed_sequence(output)).flatten(), last.flatten()});
  });
  nn::RNN rnn(nn::RNNOptions(4, 3).nonlinearity(torch::kReLU).batch_first(true));
  train("rnn", *rnn, [&] { return std::get<1>(rnn(x)); });
  nn::ModuleList cells(nn::LSTMCell(4, 4), nn::GRUCell(4, 4), nn::RNNCell(4, 2));
  train("cells", *cells, [&] {
    const auto [h, c] = cells[0]->as<nn::LSTMCell>()->forward(x[0]);
    return cells->at<nn::RNNCellImpl>(2).forward(cells[1]->as<nn::GRUCell>()->forward(h, c));
  });
  const Tensor padding = torch::arange(5) >= torch::tensor({{5}, {3}, {4}});
  nn::MultiheadAttention attention(
      nn::MultiheadAttentionOptions(4, 2).add_bias_kv(true).add_zero_attn(true));
  train("attention", *attention, [&] {
    const auto [output, weights] = attention(y, x, x, padding);
    return torch::cat({output.flatten(), weights.flatten()});
  });
  nn::Transformer transformer(
      nn::TransformerOptions(4, 2, 2, 1).dim_feedforward(8).dropout(0).activation(torch::kGELU));
  const Tensor causal = nn::TransformerImpl::generate_square_subsequent_mask(2).to(torch::kF64);
  train("transformer", *transformer,
        [&] { return transformer(x, y, Tensor(), causal, Tensor(), padding); });
}

void print_losses() {
  const Tensor x = wave({4, 3}).requires_grad_(), y = wave({4, 3}), z = wave({4, 3}),
               labels = classes({4}, 3);
  const Tensor signs = labels.gt(0) * 2 - 1, weight = wave({3}).abs();
  std::cout << "losses";
  for (const Tensor& loss :
       {nn::L1Loss()(x, y), nn::MSELoss(torch::kSum)(x, y), nn::SmoothL1Loss()(x, y),
        nn::HuberLoss()(x, y), nn::BCELoss()(x.sigmoid(), y.abs()),
        nn::BCEWithLogitsLoss(nn::BCEWithLogitsLossOptions().pos_weight(weight))(x, y.abs()),
        nn::NLLLoss()(x, labels),
        nn::CrossEntropyLoss(
            nn::CrossEntropyLossOptions().weight(weight).ignore_index(1).label_smoothing(0.1))(
            x, labels),
        F::kl_div(x, y.abs(), F::KLDivFuncOptions(torch::kBatchMean)),
        nn::PoissonNLLLoss()(x, y.abs()), nn::MultiMarginLoss()(x, labels),
        nn::CosineEmbeddingLoss()(x, y, signs), nn::TripletMarginLoss()(x, y, z),
        nn::MultiLabelSoftMarginLoss()(x, y.gt(0).to(torch::kF64)), F::normalize(x).sum(),
        F::cosine_similarity(x, y).sum(), torch::fft::rfft(x).abs().sum(),
        torch::special::erf(x).sum()})
    std::cout << ' ' << loss.item<double>() << ' '
              << (torch::autograd::grad({loss}, {x})[0] * z).sum().item<double>();
  std::cout << '\n';
}

struct Points : torch::data::Dataset<Points> {
  torch::data::Example<> get(size_t index) override {
    const auto row = static_cast<int64_t>(index);
    return {inputs[row], labels[row]};
  }
  std::optional<size_t> size() const override { return 22; }

  Tensor inputs = wave({22, 5}), labels = classes({22}, 3);
};

template <class Optimizer, class Options>
void optimize(const char* name, const Options& options) {
  nn::Sequential model(nn::Linear(5, 7), nn::Tanh(), nn::Linear(7, 3));
  prepare(*model);
  Optimizer optimizer(model[0]->parameters(), options);
  optimizer.add_param_group(optim::OptimizerParamGroup(model[2]->parameters()));
  optimizer.param_groups()[1].options().set_lr(0.02);
  optim::StepLR scheduler(optimizer, 2, 0.5);
  const auto loader = torch::data::make_data_loader<torch::data::samplers::SequentialSampler>(
      Points().map(torch::data::transforms::Stack<>()),
      torch::data::DataLoaderOptions(4).workers(2));
  std::cout << name;
  for (const auto& batch : *loader) {
    optimizer.zero_grad();
    const Tensor loss = F::cross_entropy(model->forward(batch.data), batch.target);
    loss.backward();
    std::cout << ' ' << loss.template item<double>() << ' '
              << nn::utils::clip_grad_norm_(model->parameters(), 0.6);
    optimizer.step();
    scheduler.step();
  }
  std::cout << '\n';
}

void use_everyday_names() {
  const Tensor grid = torch::tensor({{1, 2}, {3, 4}});
  std::cout << "everyday " << grid.scalar_type() << ' ' << torch::tensor({0.5, 1.5}).scalar_type()
            << ' ' << torch::tensor(3).dim();
  const Tensor values = grid.to(torch::kF32);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(values.scalar_type(), "double", [&] {
    auto elements = values.packed_accessor32<scalar_t, 2>();
    at::parallel_for(0, 2, 1, [&](int64_t begin, int64_t end) {
      for (const auto row : c10::irange(begin, end)) elements[row][1] = elements[row][1] * 2;
    });
  });
  try {
    TORCH_CHECK(values.dim() == 3, "expected ", 3, " dimensions");
  } catch (const c10::Error& error) {
    std::cout << ' ' << std::string(error.what()).substr(0, 21);
  }
  std::cout << ' ' << values.sum().item<double>() << '\n';
}

}  // namespace

int main() try {
  std::cout << std::setprecision(12);
  train_feed_forward_layers();
  train_sequence_layers();
  print_losses();
  optimize<optim::SGD>("sgd",
                       optim::SGDOptions(0.1).momentum(0.9).dampening(0.1).weight_decay(0.01));
  optimize<optim::SGD>("nesterov", optim::SGDOptions(0.1).momentum(0.9).nesterov(true));
  optimize<optim::Adam>("adam", optim::AdamOptions(0.01).weight_decay(0.1));
  optimize<optim::Adam>("amsgrad", optim::AdamOptions(0.01).betas({0.5, 0.6}).amsgrad(true));
  optimize<optim::AdamW>("adamw", optim::AdamWOptions(0.01));
  optimize<optim::RMSprop>("rmsprop", optim::RMSpropOptions(0.01));
  optimize<optim::RMSprop>(
      "centered", optim::RMSpropOptions(0.01).centered(true).momentum(0.5).weight_decay(0.1));
  use_everyday_names();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
