// Modules and data loaders. tests/project compares the layers' values with libtorch's.
#include <torch/torch.h>

#include <fstream>
#include <set>
#include <thread>

#include "support.h"
#include "temporary_folder.h"

namespace tenon::test {
namespace {

using Names = std::vector<std::string>;

struct TwoLayersImpl : nn::Cloneable<TwoLayersImpl> {
  TwoLayersImpl() { TwoLayersImpl::reset(); }

  void reset() override {
    gain = register_parameter("gain", ones(2));
    layers = register_module("layers", nn::Sequential(nn::Linear(3, 2), nn::BatchNorm1d(2)));
  }
  Tensor forward(const Tensor& x, double shift) { return layers->forward(x) * gain + shift; }

  Tensor gain;
  nn::Sequential layers = nullptr;
};
TORCH_MODULE(TwoLayers);

TEST(Modules, NamesFollowPyTorchs) {
  const TwoLayers model;
  EXPECT_EQ(model->named_parameters().keys(), (Names{"gain", "layers.0.weight", "layers.0.bias",
                                                     "layers.1.weight", "layers.1.bias"}));
  EXPECT_EQ(model->named_modules().keys(), (Names{"", "layers", "layers.0", "layers.1"}));
  EXPECT_THAT(c10::str(model),
              testing::HasSubstr("    (0): tenon::nn::LinearImpl[weight: [2, 3], bias: [2]]\n"));
  EXPECT_ERROR(model->register_buffer("a.b", ones(1)), "no dot");
  EXPECT_ERROR(model->register_parameter("gain", ones(1)), "'gain' is already defined");
  model->register_parameter("tied", model->gain);
  EXPECT_EQ(model->parameters().size(), 5);
}

TEST(Modules, ACloneIsEqualAndApart) {
  const TwoLayers model;
  model->eval();
  model->gain.requires_grad_(false);
  const TwoLayers copy(std::dynamic_pointer_cast<TwoLayersImpl>(model->clone()));
  const Tensor x = randn({4, 3}), before = model(x, 1);
  EXPECT_TRUE(copy(x, 1).equal(before));
  EXPECT_FALSE(copy->gain.requires_grad());
  for (const Tensor& parameter : copy->parameters()) nn::init::zeros_(parameter);
  EXPECT_TRUE(model(x, 1).equal(before));
  EXPECT_TRUE(copy(x, 1).eq(1).all().item<bool>());
}

TEST(Modules, ConversionKeepsHandlesAndIntegers) {
  const TwoLayers model;
  model(randn({4, 3}), 0).sum().backward();
  model->to(kDouble);
  EXPECT_EQ(model->gain.scalar_type(), kDouble);
  EXPECT_EQ(model->gain.grad().scalar_type(), kDouble);
  EXPECT_EQ(model->named_buffers()["layers.1.num_batches_tracked"].scalar_type(), kLong);
}

TEST(Modules, ContainersCheckTheirArguments) {
  nn::Sequential model{TwoLayers(), nn::ReLU()};
  EXPECT_EQ(model->forward(ones({4, 3}), 1.).sizes(), (Sizes{4, 2}));
  EXPECT_ERROR(model->forward(ones({4, 3})), "expected 2 arguments");
  EXPECT_ERROR(model->forward(ones({4, 3}), 1), "expected a double, got a int");
  EXPECT_ERROR(model[2], "expected an index below 2");
  const nn::ModuleDict named(nn::ModuleDictImpl::Pairs{
      {"first", model.ptr()}, {"list", nn::ParameterList(ones(2, requires_grad())).ptr()}});
  EXPECT_EQ(named->clone()->named_parameters().back().key(), "list.0");
  EXPECT_ERROR(nn::Conv2d(nn::Conv2dOptions(1, 1, {1, 2, 3})), "expected 2 values, got 3");
  EXPECT_ERROR(nn::MSELoss(kZeros)->forward(ones(1), ones(1)), "expected the reduction");
  EXPECT_ERROR(torch::tensor({{1, 2}, {3}}), "expected lists of one shape");
}

TEST(Modules, InitialisersHaveTheirSpread) {
  manual_seed(0);
  const Tensor weight = empty({300, 50, 2}, requires_grad());
  const auto spread = [](const Tensor& x) { return x.std().item<double>(); };
  EXPECT_NEAR(spread(nn::init::kaiming_normal_(weight, 0, kFanOut, kReLU)), std::sqrt(2. / 600),
              1e-3);
  EXPECT_NEAR(spread(nn::init::xavier_uniform_(weight)), std::sqrt(2. / 700), 1e-3);
  EXPECT_NEAR(spread(nn::init::trunc_normal_(weight)), 0.8796, 1e-2);
  EXPECT_NEAR(spread(nn::Linear(100, 300)->weight), std::sqrt(1. / 300), 1e-3);
  const Tensor columns = nn::init::orthogonal_(weight).flatten(1);
  EXPECT_TRUE(is_near(columns.t().mm(columns), eye(100), 1e-5));
}

struct Numbers : data::Dataset<Numbers, int64_t> {
  int64_t get(size_t index) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(index == slow ? 200 : index % 3));
    TORCH_CHECK(index != bad, "example ", index, " is damaged");
    return static_cast<int64_t>(index);
  }
  std::optional<size_t> size() const override { return 10; }

  size_t bad = 99, slow = 99;
};

template <class Loader>
Sizes epoch_of(const Loader& loader) {
  Sizes all;
  for (const Sizes& batch : *loader) all.insert(all.end(), batch.begin(), batch.end());
  return all;
}

TEST(DataLoader, WorkersKeepTheSamplersOrder) {
  manual_seed(1);
  const Sizes alone = epoch_of(data::make_data_loader(Numbers(), 3));
  EXPECT_EQ(std::set(alone.begin(), alone.end()).size(), 10);
  const auto loader =
      data::make_data_loader(Numbers(), data::DataLoaderOptions(3).workers(3).drop_last(true));
  loader->begin();  // An epoch may be abandoned.
  manual_seed(1);
  EXPECT_EQ(epoch_of(loader), Sizes(alone.begin(), alone.end() - 1));
  EXPECT_NE(epoch_of(loader), Sizes(alone.begin(), alone.end() - 1));
}

TEST(DataLoader, AWorkersTroubleReachesTheCaller) {
  Numbers numbers;
  numbers.bad = 7;
  EXPECT_ERROR(epoch_of(data::make_data_loader(numbers, data::DataLoaderOptions(2).workers(2))),
               "example 7 is damaged");
  std::swap(numbers.bad, numbers.slow);
  EXPECT_ERROR(
      epoch_of(data::make_data_loader(
          numbers, data::DataLoaderOptions(2).workers(1).timeout(std::chrono::milliseconds(20)))),
      "within 20 ms");
}

TEST(DataLoader, RanksShareAnEpoch) {
  std::multiset<int64_t> seen;
  for (const size_t rank : {0, 1, 2}) {
    const auto loader =
        data::make_data_loader(Numbers(), data::samplers::DistributedRandomSampler(10, 3, rank), 2);
    const Sizes first = epoch_of(loader);
    EXPECT_NE(epoch_of(loader), first);
    seen.insert(first.begin(), first.end());
  }
  EXPECT_EQ(seen.size(), 12);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 10);
}

TEST(DataLoader, MnistFilesAreChecked) {
  const TemporaryFolder folder;
  const auto write = [&](const char* name, std::initializer_list<char> bytes) {
    std::ofstream(folder.path() / name, std::ios::binary).write(bytes.begin(), std::ssize(bytes));
  };
  EXPECT_ERROR(data::datasets::MNIST(folder.path()), "cannot open");
  write("train-images-idx3-ubyte", {0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 1, 0, 51});
  write("train-labels-idx1-ubyte", {0, 0, 8, 1, 0, 0, 0, 2, 4});
  EXPECT_ERROR(data::datasets::MNIST(folder.path()), "does not fit its shape [2]");
  write("train-labels-idx1-ubyte", {0, 0, 8, 1, 0, 0, 0, 2, 4, 9});
  const data::Example<> second = data::datasets::MNIST(folder.path()).get(1);
  EXPECT_FLOAT_EQ(second.data.item<float>(), 0.2F);
  EXPECT_EQ(second.target.item<int>(), 9);
}

}  // namespace
}  // namespace tenon::test
