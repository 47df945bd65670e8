// cuDNN recognises attention by the exact shape of a graph of plain operations, so even the steps
// that change nothing here have to stay.
#include "cudnn/attention.h"

#include <cmath>

#include "cuda/runtime.h"
#include "cudnn/plan.h"

namespace tenon::cudnn {
namespace {

// These ids index the addresses that a plan runs on.
enum Id {
  kQuery,
  kKey,
  kValue,
  kMask,
  kOut,
  kLogSumExp,
  kSeed,
  kOffset,
  kGradOut,
  kGradQuery,
  kGradKey,
  kGradValue,
  // These two are scratch memory of the backward pass.
  kRowSums,
  kQuerySums,
  // These four are numbers on the host.
  kScale,
  kMasked,
  kKept,
  kKeptInverse,
  kIdCount
};

struct Value {
  const Descriptor* descriptor;
  Shape sizes, strides;
};

class Builder {
 public:
  Builder(Graph& graph, const Attention& problem)
      : graph_(graph), problem_(problem), dtype_(problem.query.scalar_type()) {}

  void forward() {
    const Value scores =
        apply_causal_mask(scores_of(given(kQuery, problem_.query), given(kKey, problem_.key.mT())));
    const Value top = reduce(CUDNN_REDUCE_TENSOR_MAX, scores, intermediate(row_sizes()));
    const Value powers = map(CUDNN_POINTWISE_EXP, {map(CUDNN_POINTWISE_SUB, {scores, top})});
    const Value sum = reduce(CUDNN_REDUCE_TENSOR_ADD, powers, intermediate(row_sizes()));
    map(CUDNN_POINTWISE_ADD, {top, map(CUDNN_POINTWISE_LOG, {sum})},
        problem_.logsumexp.defined() ? dense(kLogSumExp, row_sizes(), kFloat)
                                     : intermediate(row_sizes()));
    const Value weights = intermediate(scores.sizes, dtype_);
    if (problem_.dropout > 0) {
      const Value kept = map(CUDNN_POINTWISE_MUL,
                             {map(CUDNN_POINTWISE_DIV, {powers, sum}), dropout_mask(scores.sizes)});
      map(CUDNN_POINTWISE_MUL, {kept, number(kKeptInverse)}, weights);
    } else {
      map(CUDNN_POINTWISE_DIV, {powers, sum}, weights);
    }
    multiply(weights, given(kValue, problem_.value), given(kOut, problem_.out));
  }

  void backward(const AttentionGradients& gradients) {
    const Value query = given(kQuery, problem_.query);
    const Value keys = given(kKey, problem_.key.mT());
    const Value grad_out = given(kGradOut, gradients.out);
    const Shape sizes{query.sizes[0], query.sizes[1], query.sizes[2], keys.sizes[3]};
    const bool drops = problem_.dropout > 0;
    const Value kept = drops ? dropout_mask(sizes) : Value{};
    const Value kept_inverse = drops ? number(kKeptInverse) : Value{};
    const auto times = [&](const Value& value, const Value& factor) {
      return factor.descriptor != nullptr ? map(CUDNN_POINTWISE_MUL, {value, factor}) : value;
    };

    const Value row_sums =
        map(CUDNN_POINTWISE_MUL,
            {reduce(CUDNN_REDUCE_TENSOR_ADD, times(grad_out, given(kOut, problem_.out)),
                    intermediate(row_sizes())),
             number(kKept)},
            dense(kRowSums, row_sizes(), kFloat));
    const Value shifted =
        map(CUDNN_POINTWISE_SUB, {scores_of(query, keys), dense(kLogSumExp, row_sizes(), kFloat)});
    const Value weights = map(CUDNN_POINTWISE_EXP, {apply_causal_mask(shifted)});
    multiply_shared(transpose(times(times(weights, kept), kept_inverse), dtype_), grad_out,
                    given(kGradValue, gradients.value));

    const Value grad_weights =
        times(multiply(grad_out, given(kValue, problem_.value.mT()), intermediate(sizes)), kept);
    const Value grad_scores = times(
        times(times(map(CUDNN_POINTWISE_SUB, {grad_weights, row_sums}), weights), kept_inverse),
        scale_);
    multiply_shared(transpose(grad_scores, dtype_), query, given(kGradKey, gradients.key));
    const Value query_sums =
        multiply(grad_scores, transpose(keys, kFloat), dense(kQuerySums, query.sizes, kFloat));
    map(CUDNN_POINTWISE_IDENTITY, {query_sums}, given(kGradQuery, gradients.query));
  }

 private:
  Shape row_sizes() const {
    return {problem_.query.size(0), problem_.query.size(1), problem_.query.size(2), 1};
  }

  Value tensor(int64_t id, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides,
               Graph::Storage storage) {
    const int64_t alignment = id == kSeed || id == kOffset ? 8 : kFullAlignment;
    return {&graph_.tensor(id, dtype, sizes, strides, alignment, storage), sizes, strides};
  }
  Value given(Id id, const Tensor& model) {
    return tensor(id, dtype_, model.sizes(), model.strides(), Graph::kDevice);
  }
  Value dense(Id id, IntArrayRef sizes, ScalarType dtype) {
    return tensor(id, dtype, sizes, dense_strides(sizes), Graph::kDevice);
  }
  Value number(Id id) { return tensor(id, kFloat, {1, 1, 1, 1}, {1, 1, 1, 1}, Graph::kHost); }
  Value intermediate(IntArrayRef sizes, ScalarType dtype = kFloat) {
    return tensor(next_id_++, dtype, sizes, dense_strides(sizes), Graph::kVirtual);
  }

  Value map(cudnnPointwiseMode_t mode, std::initializer_list<Value> operands) {
    return map(mode, operands, intermediate(operands.begin()->sizes));
  }
  Value map(cudnnPointwiseMode_t mode, std::initializer_list<Value> operands, Value result,
            int64_t axis = -1) {
    Descriptor& pointwise = graph_.add(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                                .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
                                .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE,
                                     data_type(mode == CUDNN_POINTWISE_CMP_GE ? kBool : kFloat));
    if (axis >= 0) pointwise.set(CUDNN_ATTR_POINTWISE_AXIS, axis);
    Descriptor& operation = graph_.add_operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
                                .set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, pointwise)
                                .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, *result.descriptor);
    constexpr Descriptor::Name kNames[] = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                                           CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                           CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
    for (size_t i = 0; i < operands.size(); ++i)
      operation.set(kNames[i], *operands.begin()[i].descriptor);
    return result;
  }

  Value reduce(cudnnReduceTensorOp_t mode, const Value& value, Value result) {
    const Descriptor& reduction =
        graph_.add(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
            .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, mode)
            .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    graph_.add_operation(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction)
        .set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, *value.descriptor)
        .set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, *result.descriptor);
    return result;
  }

  Value multiply(const Value& a, const Value& b, Value result) {
    const Descriptor& product =
        graph_.add(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
            .set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    graph_.add_operation(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_MATMUL_DESC, product)
        .set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, *a.descriptor)
        .set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, *b.descriptor)
        .set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, *result.descriptor);
    return result;
  }

  // Multiplies, and then sums over the query heads that share each head of the result.
  void multiply_shared(const Value& a, const Value& b, const Value& result) {
    Shape sizes = result.sizes;
    sizes[1] = a.sizes[1];
    if (sizes[1] == result.sizes[1]) {
      multiply(a, b, result);
    } else {
      reduce(CUDNN_REDUCE_TENSOR_ADD, multiply(a, b, intermediate(sizes, dtype_)), result);
    }
  }

  Value transpose(Value value, ScalarType dtype) {
    std::swap(value.sizes[2], value.sizes[3]);
    std::swap(value.strides[2], value.strides[3]);
    Value result = tensor(next_id_++, dtype, value.sizes, value.strides, Graph::kVirtual);
    graph_.add_operation(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, *value.descriptor)
        .set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, *result.descriptor);
    return result;
  }

  // Returns a tensor with 1 for each attention weight that dropout keeps, and 0 for the others.
  Value dropout_mask(IntArrayRef sizes) {
    const Descriptor& distribution =
        graph_.add(CUDNN_BACKEND_RNG_DESCRIPTOR)
            .set(CUDNN_ATTR_RNG_DISTRIBUTION, CUDNN_TYPE_RNG_DISTRIBUTION,
                 CUDNN_RNG_DISTRIBUTION_BERNOULLI)
            .set(CUDNN_ATTR_RNG_BERNOULLI_DIST_PROBABILITY, CUDNN_TYPE_DOUBLE,
                 1 - problem_.dropout);
    Value result = intermediate(sizes);
    const Value seed = dense(kSeed, {1, 1, 1, 1}, kLong);
    const Value offset = dense(kOffset, {1, 1, 1, 1}, kLong);
    graph_.add_operation(CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_RNG_DESC, distribution)
        .set(CUDNN_ATTR_OPERATION_RNG_SEED, *seed.descriptor)
        .set(CUDNN_ATTR_OPERATION_RNG_OFFSET_DESC, *offset.descriptor)
        .set(CUDNN_ATTR_OPERATION_RNG_YDESC, *result.descriptor);
    return result;
  }

  Value scores_of(const Value& query, const Value& keys) {
    const Shape sizes{query.sizes[0], query.sizes[1], query.sizes[2], keys.sizes[3]};
    scale_ = number(kScale);
    const Value scores =
        map(CUDNN_POINTWISE_MUL, {multiply(query, keys, intermediate(sizes)), scale_});
    return problem_.mask.defined() ? map(CUDNN_POINTWISE_ADD, {scores, given(kMask, problem_.mask)})
                                   : scores;
  }

  Value apply_causal_mask(const Value& scores) {
    if (!problem_.causal) return scores;
    const auto index = [&](int64_t axis) {
      return map(CUDNN_POINTWISE_GEN_INDEX, {scores}, intermediate(scores.sizes, kInt), axis);
    };
    const Value seen =
        map(CUDNN_POINTWISE_CMP_GE, {index(2), index(3)}, intermediate(scores.sizes, kBool));
    return map(CUDNN_POINTWISE_BINARY_SELECT, {scores, number(kMasked), seen});
  }

  Graph& graph_;
  const Attention& problem_;
  ScalarType dtype_;
  int64_t next_id_ = kIdCount;
  Value scale_{};
};

}  // namespace

void describe_attention(Graph& graph, const Attention& problem,
                        const AttentionGradients* gradients) {
  Builder builder(graph, problem);
  if (gradients != nullptr) {
    builder.backward(*gradients);
  } else {
    builder.forward();
  }
}

bool run_attention(const Attention& problem, const AttentionGradients* gradients) {
  const AttentionGradients none;
  const AttentionGradients& g = gradients != nullptr ? *gradients : none;
  Request request{
      .key = {kAttentionGraph, problem.causal ? 1 : 0, std::bit_cast<int64_t>(problem.dropout)},
      .dtype = problem.query.scalar_type(),
      .policy = {},
      .may_compile = true};
  SmallVector<void*, kIdCount> addresses;
  for (const Tensor* tensor :
       {&problem.query, &problem.key, &problem.value, &problem.mask, &problem.out,
        &problem.logsumexp, &problem.seed, &problem.offset, &g.out, &g.query, &g.key, &g.value}) {
    addresses.push_back(device_address(*tensor));
    request.key.push_back(tensor->defined() ? tensor->dim() : -1);
    if (!tensor->defined()) continue;
    request.key.append(tensor->sizes());
    request.key.append(tensor->strides());
  }
  const int64_t query_bytes = gradients != nullptr ? 4 * problem.query.numel() : 0;
  const cuda::Scratch row_sums(query_bytes / problem.query.size(3));
  const cuda::Scratch query_sums(query_bytes);
  addresses.append({row_sums.data(), query_sums.data()});
  struct alignas(kFullAlignment) Number {
    float value;
  };
  const auto kept = static_cast<float>(1 - problem.dropout);
  Number numbers[] = {{static_cast<float>(problem.scale)}, {-HUGE_VALF}, {kept}, {1 / kept}};
  for (Number& number : numbers) addresses.push_back(&number);
  return run(request, addresses,
             [&](Graph& graph) { describe_attention(graph, problem, gradients); });
}

}  // namespace tenon::cudnn
