// Whole training steps: optimisers on each device, capture, and checkpoints.
#include <tenon/safetensors.h>
#include <torch/torch.h>

#include "support.h"
#include "temporary_folder.h"

namespace tenon::test {
namespace {

class Training : public OnEachDevice {};
INSTANTIATE_TEST_SUITE_P(, Training, testing::Values(kCPU, kCUDA), device_name);

using Optimizer = std::unique_ptr<optim::Optimizer>;

Optimizer optimizer_number(int kind, const std::vector<Tensor>& parameters) {
  if (kind == 0)
    return std::make_unique<optim::SGD>(parameters,
                                        optim::SGDOptions(0.1).momentum(0.9).dampening(0.5));
  if (kind == 1)
    return std::make_unique<optim::Adam>(parameters, optim::AdamOptions(0.1).amsgrad(true));
  if (kind == 2) return std::make_unique<optim::AdamW>(parameters, 0.1);
  return std::make_unique<optim::RMSprop>(parameters,
                                          optim::RMSpropOptions(0.01).centered(true).momentum(0.5));
}

// The reference is float64 on the CPU, which tests/project compares with libtorch.
TEST_P(Training, AStepTakesAnyDtypeLayoutAndNumberOfTensors) {
  for (int kind = 0; kind < 4; ++kind) {
    std::vector<Tensor> own{randn(20001, here()).slice(0, 1),     randn({40, 6}, here()).t(),
                            randn({5, 6}, here()).slice(1, 0, 3), randn(9000, here(kBFloat16)),
                            randn(7, here(kComplexFloat)),        randn(0, here())},
        exact;
    while (own.size() < 300) own.push_back(randn(3, here()));
    for (const Tensor& each : own)
      exact.push_back(each.to(kCPU, each.is_complex() ? kComplexDouble : kDouble).contiguous());
    const Optimizer tested = optimizer_number(kind, own), reference = optimizer_number(kind, exact);
    for (int step = 0; step < 3; ++step) {
      for (size_t i = 0; i < own.size(); ++i) {
        own[i].mutable_grad() =
            i == 9 && step == 0 ? Tensor() : randn(own[i].sizes(), own[i].options());
        exact[i].mutable_grad() =
            own[i].grad().defined() ? own[i].grad().to(exact[i].options()) : Tensor();
      }
      tested->step();
      reference->step();
    }
    for (size_t i = 0; i < own.size(); ++i) {
      const double tolerance = own[i].scalar_type() == kBFloat16 ? 3e-2 : 1e-5;
      ASSERT_TRUE(own[i].to(exact[i].options()).allclose(exact[i], tolerance, tolerance))
          << kind << ' ' << i;
    }
  }
}

TEST(Optimizers, BadArgumentsAreErrors) {
  const Tensor x = ones(2, requires_grad()), loss = (x * x).sum();
  EXPECT_ERROR(optim::SGD({x}, -1), "expected a lr that is not negative");
  EXPECT_ERROR(optim::Adam({x * 2}), "can only update a leaf");
  optim::Adam optimizer({x});
  EXPECT_ERROR(optimizer.add_param_group(std::vector{x}), "only one group");
  loss.backward({}, /*retain_graph=*/true);
  optimizer.step();
  EXPECT_ERROR(loss.backward(), "modified by an in-place operation");
}

TEST(Optimizers, Schedules) {
  optim::SGD optimizer({ones(1)}, 1);
  const auto rate = [&] { return optimizer.param_groups()[0].options().get_lr(); };
  optim::CosineAnnealingLR cosine(optimizer, 3, 0.2);
  for (const double expected : {0.8, 0.4, 0.2}) {
    cosine.step();
    EXPECT_NEAR(rate(), expected, 1e-12);
  }
  optim::ExponentialLR(optimizer, 5).step();
  optim::ReduceLROnPlateauScheduler plateau(optimizer, optim::ReduceLROnPlateauScheduler::min, 0.5,
                                            /*patience=*/1);
  for (const auto& [metric, expected] :
       {std::pair(3.F, 1.), {2, 1}, {2, 1}, {2.5, 0.5}, {1, 0.5}}) {
    plateau.step(metric);
    EXPECT_NEAR(rate(), expected, 1e-12);
  }
}

struct Trainer {
  Trainer(Device device, uint64_t seed)
      : model(new_model(device, seed)),
        optimizer(model->parameters(), 0.01),
        scheduler(optimizer, 2, 0.5) {}

  static nn::Sequential new_model(Device device, uint64_t seed) {
    manual_seed(seed);
    // The sample checkpoint drew the last layer's weights first. The layers are made outside the
    // call, because compilers evaluate arguments in different orders.
    const nn::Linear last(4, 2), first(3, 4);
    nn::Sequential model(first, nn::BatchNorm1d(4), nn::Dropout(0.25), last);
    model->to(device);
    return model;
  }

  void step() {
    optimizer.zero_grad();
    const Tensor x = randn({8, 3}, model->parameters()[0].options());
    nn::functional::cross_entropy(model->forward(x), x.select(1, 0).gt(0).to(kLong)).backward();
    nn::utils::clip_grads_by_norm_(model->parameters(), 0.5);
    optimizer.step();
  }

  void train(int steps) {
    for (int i = 0; i < steps; ++i) {
      step();
      scheduler.step();
    }
  }

  Values values() const {
    return values_of(cat({nn::utils::parameters_to_vector(model->parameters()),
                          nn::utils::parameters_to_vector(model->buffers())}));
  }

  nn::Sequential model;
  optim::AdamW optimizer;
  optim::StepLR scheduler;
};

TEST_P(Training, ACheckpointContinuesBitForBit) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "checkpoint.safetensors";
  Trainer first(GetParam(), 1);
  first.train(3);
  save_checkpoint(path, *first.model, first.optimizer, first.scheduler.state_dict());
  first.train(4);
  Trainer second(GetParam(), 2);
  second.scheduler.load_state_dict(load_checkpoint(path, *second.model, second.optimizer));
  second.train(4);
  EXPECT_EQ(second.values(), first.values());
}

// The file holds Trainer(kCPU, 1) after three steps.
TEST(Checkpoints, VersionOneStillLoads) {
  Trainer loaded(kCPU, 2), again(kCPU, 1);
  again.train(5);
  loaded.scheduler.load_state_dict(load_checkpoint(TENON_TEST_DATA "/checkpoint-1.safetensors",
                                                   *loaded.model, loaded.optimizer));
  loaded.train(2);
  // A bias before a batch norm has only rounding errors for a gradient, which Adam magnifies.
  for (const char* name : {"0.weight", "1.bias", "3.weight"})
    EXPECT_TRUE(is_near(loaded.model->named_parameters()[name],
                        again.model->named_parameters()[name], 1e-3))
        << name;
}

TEST(Checkpoints, AFileThatDoesNotFitChangesNothing) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "changed.safetensors";
  Trainer trainer(kCPU, 3);
  const Values before = trainer.values();
  const auto load_with = [&](const std::string& name, const Tensor& value) {
    optim::StateDict tensors = load_safetensors(TENON_TEST_DATA "/checkpoint-1.safetensors");
    value.defined() ? void(tensors[name] = value) : void(tensors.erase(name));
    save_safetensors(path, tensors);
    load_checkpoint(path, *trainer.model, trainer.optimizer);
  };
  EXPECT_ERROR(load_with("version", full({}, 2, kLong)),
               "changed.safetensors: the checkpoint has version 2");
  EXPECT_ERROR(load_with("model.3.bias", {}), "lacks 3.bias");
  EXPECT_ERROR(load_with("model.4.bias", ones(1)), "has 4.bias, which nothing here takes");
  EXPECT_ERROR(load_with("optimizer.state.5.exp_avg", ones(3)),
               "expected state.5.exp_avg of shape [2]");
  EXPECT_EQ(trainer.values(), before);
  EXPECT_FALSE(trainer.optimizer.state_dict().contains("state.0.step"));
  optim::SGD other(trainer.model->parameters(), 1);
  save(trainer.optimizer, path);
  EXPECT_ERROR(load(other, path), "lacks SGD.version");
  save(trainer.model, path);
  EXPECT_TRUE(load_safetensors(path).contains("1.running_mean"));
}

TEST(CapturedTraining, ReplaysFollowTheSchedule) {
  SKIP_WITHOUT_GPU();
  Trainer eager(kCUDA, 1);
  eager.train(6);
  Trainer captured(kCUDA, 1);
  captured.train(1);
  cuda::Graph graph;
  graph.capture([&] { captured.step(); });
  for (int i = 0; i < 5; ++i) {
    graph.replay();
    captured.scheduler.step();
  }
  EXPECT_EQ(captured.values(), eager.values());
  Trainer fresh(kCUDA, 1);
  EXPECT_ERROR(graph.capture([&] { fresh.step(); }), "before a step is captured");
}

// These take other kernels on a GPU, and in 16 bits, than the comparisons with PyTorch do.
TEST_P(Training, LargeLayersAgreeWithFloat64) {
  const auto check = [](const char* name, const std::shared_ptr<nn::Module>& layer,
                        IntArrayRef sizes, ScalarType dtype, auto forward) {
    layer->to(dtype);
    const auto exact = layer->clone();
    exact->to(kDouble);
    layer->to(GetParam());
    const Tensor x = randn(sizes, here(dtype)), same = x.to(kCPU, kDouble);
    for (const auto& [module, input] : {std::pair(layer, x), {exact, same}}) {
      const Tensor y = forward(*module, input.requires_grad_()).flatten(0, 1);
      nn::functional::cross_entropy(y, arange(y.size(0), y.options().dtype(kLong)) % y.size(1))
          .backward();
    }
    const auto error = [](const Tensor& a, const Tensor& b) {
      return ((a.cpu() - b).norm() / b.norm()).item<double>();
    };
    EXPECT_LT(error(x.grad(), same.grad()), dtype == kFloat ? 5e-3 : 3e-2) << name;
    EXPECT_LT(error(layer->parameters()[0].grad(), exact->parameters()[0].grad()),
              dtype == kFloat ? 5e-3 : 3e-2)
        << name;
  };
  const int64_t length = GetParam() == kCUDA ? 2048 : 64;
  check("attention",
        nn::TransformerEncoderLayer(
            nn::TransformerEncoderLayerOptions(256, 4).dim_feedforward(64).dropout(0).activation(
                kGELU))
            .ptr(),
        {length, 2, 256}, kBFloat16, [](nn::Module& layer, const Tensor& x) {
          return layer.as<nn::TransformerEncoderLayer>()->forward(x);
        });
  check("lstm", nn::LSTM(nn::LSTMOptions(16, 32).num_layers(2).bidirectional(true)).ptr(),
        {9, 4, 16}, kFloat, [](nn::Module& layer, const Tensor& x) {
          return std::get<0>(layer.as<nn::LSTM>()->forward(x));
        });
  check("images",
        nn::Sequential(nn::Conv2d(16, 32, 3), nn::BatchNorm2d(32), nn::SiLU(),
                       nn::Flatten(nn::FlattenOptions().start_dim(2)))
            .ptr(),
        {8, 16, 12, 12}, kBFloat16, [](nn::Module& layer, const Tensor& x) {
          return layer.as<nn::Sequential>()->forward(x.contiguous(MemoryFormat::ChannelsLast));
        });
}

}  // namespace
}  // namespace tenon::test
