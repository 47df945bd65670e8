// The engines' entry points on each back end. With the generated declarations, this is all that
// src/native knows of the folders below it. Every build defines all of them: see cuda_absent.cpp,
// and the stubs in cudnn/ and onednn/.
#pragma once

#include "core/problems/attention.h"
#include "core/problems/conv_geometry.h"
#include "core/problems/gemm.h"
#include "core/problems/recurrent.h"
#include "native/engines/expression.h"
#include "native/engines/loop.h"

namespace tenon::kernel {
struct Reduction;
struct Pool;
struct Interpolate;
struct Sampler;
struct GridSampleBackward;
}  // namespace tenon::kernel

namespace tenon::native {

enum class Reducer;

void evaluate_cpu(const Expression& expression, const Loop& loop, const Tensor& out);
void evaluate_cuda(const Expression& expression, const Loop& loop, const Tensor& out);

/// One formula over `count` elements of a compute dtype, kMostSmall at most. An operand is the
/// address of as many dense elements, or if that is null its number.
inline constexpr int64_t kMostSmall = 512;
void evaluate_small_cpu(const Formula& formula, ScalarType dtype, const void* const* addresses,
                        const double* numbers, void* out, int64_t count);

void reduce_cpu(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction);
void reduce_cuda(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction);

/// What is done to each row of a contiguous matrix. The safe softmax gives zeros for a row of -inf,
/// and in place of a mean the logarithm of its sum of exponentials. kNormalize divides by the
/// 2-norm, or by eps if that is larger.
enum class RowOperation { kSoftmax, kLogSoftmax, kSafeSoftmax, kLayerNorm, kRmsNorm, kNormalize };

/// The tensors are contiguous. Those of the norms may be undefined.
struct Rows {
  RowOperation operation;
  int64_t length;
  const Tensor& input;
  const Tensor& out;
  double eps = 0;
  Tensor weight = {}, bias = {};  ///< One value for each column, both of one dtype.
  Tensor mean = {}, rstd = {};    ///< Filled for each row, in the compute dtype.
};
void map_rows_cpu(const Rows& rows);
void map_rows_cuda(const Rows& rows);
inline void map_rows(const Rows& rows) {
  (rows.input.is_cpu() ? map_rows_cpu : map_rows_cuda)(rows);
}
/// Computes the input from `source` as it goes, and stores it in `rows.input` only if `keeps`.
/// Returns false, having written nothing, unless the rows are aligned and fit in registers.
bool try_map_computed_rows_cuda(const Rows& rows, const Expression& source, bool keeps);

/// `items` is contiguous int64 [rows, length, words], no two alike in a row. Returns a tensor like
/// it whose rows start with their `count` smallest items, in order. Spoils `items`.
Tensor sort_items_cpu(const Tensor& items, int64_t count);
Tensor sort_items_cuda(const Tensor& items, int64_t count);

// Vector code for float32. Those that try return false, having written nothing, for other layouts.
bool try_pool_cpu(const kernel::Pool& pool, bool averages);
bool try_bilinear_cpu(const kernel::Interpolate& work);
/// Bilinear in 2-d. The images are contiguous, and a plane has fewer than 2^31 elements.
void sample_grid_cpu(const kernel::Sampler& sampler);
void sample_grid_backward_cpu(const kernel::GridSampleBackward& work);

/// Whether oneDNN is there, is on, and has this dtype. Only then may the next two be called. They
/// return false, having written nothing that matters, if it has no fast implementation.
bool onednn_takes(ScalarType dtype);
/// The tensors are dense in the geometry's format.
bool try_onednn_convolution(const ConvGeometry& geometry, ConvPass pass,
                            const ConvTensors& tensors);
/// It has no addend.
bool try_onednn_gemm(const Gemm& gemm);

void gemm_cpu(const Gemm& gemm);
/// Returns false, having written nothing, if cuBLASLt has no algorithm for the product.
bool try_gemm_cuda(const Gemm& gemm);

/// These return false, having written nothing, for a problem that the fused kernel does not take.
bool try_flash_attention_cpu(const Attention& problem);
bool try_flash_attention_cuda(const Attention& problem);

// Each of these returns false, having written nothing, if cuDNN is absent or cannot do the job.

/// The tensors are dense in the geometry's format.
bool try_cudnn_convolution(const ConvProblem& problem, const ConvTensors& tensors);

/// Going backward, `bias` and `out` are the gradients of the bias and of the input.
struct BatchNormTensors {
  const Tensor &input, &weight, &bias, &mean, &invstd, &out;
};
bool try_cudnn_batch_norm(const BatchNormTensors& tensors, const Tensor& running_mean,
                          const Tensor& running_var, double momentum, double eps);
bool try_cudnn_batch_norm_backward(const BatchNormTensors& tensors, const Tensor& grad_output,
                                   const Tensor& grad_weight);

bool try_cudnn_affine_grid(const Tensor& theta, const Tensor& grid);
bool try_cudnn_affine_grid_backward(const Tensor& grad_grid, const Tensor& grad_theta);
bool try_cudnn_grid_sampler(const Tensor& input, const Tensor& grid, const Tensor& out);
bool try_cudnn_grid_sampler_backward(const Tensor& input, const Tensor& grid,
                                     const Tensor& grad_output, const Tensor& grad_input,
                                     const Tensor& grad_grid);

bool cudnn_has_attention_backward(const Attention& problem);
bool try_cudnn_attention(const Attention& problem);
bool try_cudnn_attention_backward(const Attention& problem, const AttentionGradients& gradients);

/// Where each weight starts in cuDNN's one buffer, then the buffer's size, in elements. Nothing if
/// cuDNN lacks these layers.
std::vector<int64_t> cudnn_weight_offsets(const RecurrentLayers& layers);
/// Fills the results, and with `reserve` makes that too.
bool try_cudnn_recurrent(const RecurrentRun& run, Tensor* reserve);
bool try_cudnn_recurrent_backward(const RecurrentRun& run, const RecurrentGradients& gradients,
                                  const Tensor& reserve);
Tensor cudnn_dropout_state(double dropout, int64_t seed, Device device);

/// The tensors are contiguous. `labels`, end to end, and both lengths are int32 on the device.
struct CtcTensors {
  const Tensor &log_probs, &labels, &input_lengths, &target_lengths, &losses, &gradient;
};
bool try_cudnn_ctc(const CtcTensors& tensors, int64_t longest_target, bool deterministic);

/// The instruction set that Highway chose.
const char* cpu_target_name();
/// Of the loaded libraries, or nothing.
std::string cudnn_version();
std::string onednn_version();

}  // namespace tenon::native
