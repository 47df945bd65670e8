// What a dataset's map() takes.
#pragma once

#include <tenon/data/datasets.h>
#include <tenon/from_memory.h>

#include <functional>

namespace tenon::data::transforms {

template <class InputBatch, class OutputBatch>
class BatchTransform {
 public:
  using InputBatchType = InputBatch;
  using OutputBatchType = OutputBatch;

  virtual ~BatchTransform() = default;
  virtual OutputBatch apply_batch(InputBatch batch) = 0;
};

/// Changes each example apart from the others.
template <class Input, class Output>
class Transform : public BatchTransform<std::vector<Input>, std::vector<Output>> {
 public:
  using InputType = Input;
  using OutputType = Output;

  virtual Output apply(Input example) = 0;

  std::vector<Output> apply_batch(std::vector<Input> batch) override {
    std::vector<Output> results;
    results.reserve(batch.size());
    for (Input& example : batch) results.push_back(apply(std::move(example)));
    return results;
  }
};

/// Changes the data of each example, and keeps its target.
template <class Target = Tensor>
class TensorTransform : public Transform<Example<Tensor, Target>, Example<Tensor, Target>> {
 public:
  virtual Tensor operator()(Tensor input) = 0;

  Example<Tensor, Target> apply(Example<Tensor, Target> example) override {
    example.data = (*this)(std::move(example.data));
    return example;
  }
};

template <class Input, class Output = Input>
class BatchLambda : public BatchTransform<Input, Output> {
 public:
  explicit BatchLambda(std::function<Output(Input)> function) : function_(std::move(function)) {}
  Output apply_batch(Input batch) override { return function_(std::move(batch)); }

 private:
  std::function<Output(Input)> function_;
};

template <class Input, class Output = Input>
class Lambda : public Transform<Input, Output> {
 public:
  explicit Lambda(std::function<Output(Input)> function) : function_(std::move(function)) {}
  Output apply(Input example) override { return function_(std::move(example)); }

 private:
  std::function<Output(Input)> function_;
};

template <class Target = Tensor>
class TensorLambda : public TensorTransform<Target> {
 public:
  explicit TensorLambda(std::function<Tensor(Tensor)> function) : function_(std::move(function)) {}
  Tensor operator()(Tensor input) override { return function_(std::move(input)); }

 private:
  std::function<Tensor(Tensor)> function_;
};

/// Normalises an image [C, H, W] by one mean and deviation, or by one for each channel.
template <class Target = Tensor>
struct Normalize : TensorTransform<Target> {
  Normalize(ArrayRef<double> mean, ArrayRef<double> stddev)
      : mean(tensor(mean, kFloat).view({-1, 1, 1})),
        stddev(tensor(stddev, kFloat).view({-1, 1, 1})) {}

  Tensor operator()(Tensor input) override { return input.sub(mean).div_(stddev); }

  Tensor mean, stddev;
};

/// These turn a list of examples into one.
template <class T, class Batch = std::vector<T>>
using Collation = BatchTransform<Batch, T>;
template <class T, class Batch = std::vector<T>>
using Collate = BatchLambda<Batch, T>;

/// Stacks the examples' data, and their targets, along a new first dimension.
template <class T = Example<>>
struct Stack : Collation<T> {
  T apply_batch(std::vector<T> batch) override {
    const auto stacked = [&](Tensor T::*part) {
      std::vector<Tensor> tensors;
      tensors.reserve(batch.size());
      for (T& example : batch) tensors.push_back(std::move(example.*part));
      return stack(tensors);
    };
    if constexpr (std::is_void_v<typename T::TargetType>) {
      return stacked(&T::data);
    } else {
      return {stacked(&T::data), stacked(&T::target)};
    }
  }
};

}  // namespace tenon::data::transforms
