# How each entry of native_functions.yaml is differentiated. A key lists entries by their full
# names, in which * and ? are wildcards. Aliases and in-place and out forms follow their entries. For
# an entry that is not listed, the backward pass throws.
#
# gradients: Each argument has a C++ expression for its gradient. The engine sums that over any
#   broadcast dimensions and casts it. A key of several arguments takes a tuple. `none` says that an
#   argument has no gradient, and `zeros` that it is 0. An expression can use:
#     grad            the gradient of the first result, which is then the only one to have any
#     grads           those of all the results, with undefined tensors for unused ones
#     filled_grads    the same with zeros instead
#     result, resultN the results
#     the arguments   an absent tensor is undefined
#     wanted          an array that says which of the key's arguments need gradients
#     keeps_graph     whether the graph will be run again
#     metadata(x)     a tensor's sizes, strides and dtype, or with metadata_list(x) a list's
#   The call saves just the tensors that its needed expressions read. x.sizes() and the like do not
#   count as reads. src/autograd/formulas has the helper functions.
# replacements: While gradients are recorded, this expression runs in place of the operator.
# composites: These differentiate through the operators that they call.
# constants: Their results never require gradients.
#
# In an expression, OPERATOR stands for the entry's function, FORWARD for that name without
# "_backward", and `x...` for all the arguments whose names start with x.

gradients:
  # Views and copies
  alias lift_fresh expand contiguous clone _to_copy to.* pin_memory real resolve_conj resolve_neg: {self: grad}
  view reshape squeeze squeeze.* unsqueeze:
    self: grad.reshape(self.sizes())
  as_strided:
    self: as_strided_gradient(grad, metadata(self), size, stride, storage_offset)
  permute:
    self: unpermuted(grad, dims)
  transpose.int:
    self: grad.transpose(dim0, dim1)
  select.int:
    self: into_zeros(grad, self.sizes(), [&](const Tensor& all) { return all.select(dim, index); })
  slice.Tensor:
    self: into_zeros(grad, self.sizes(), [&](const Tensor& all) { return all.slice(dim, start, end, step); })
  narrow:
    self: into_zeros(grad, self.sizes(), [&](const Tensor& all) { return all.narrow(dim, start, length); })
  diagonal:
    self: into_zeros(grad, self.sizes(), [&](const Tensor& all) { return all.diagonal(offset, dim1, dim2); })
  unfold:
    self: unfold_gradient(grad, self.sizes(), dimension, size, step)
  split.* split_with_sizes chunk tensor_split.sections unsafe_chunk unsafe_split.Tensor:
    self: tenon::cat(filled_grads, dim)
  unbind.int:
    self: tenon::stack(filled_grads, dim)
  view_as_real:
    self: tenon::complex(grad.select(-1, 0), grad.select(-1, 1))
  view_as_complex:
    self: tenon::view_as_real(grad.resolve_conj())
  imag:
    self: grad * kImaginary
  conj conj_physical _conj_physical:
    self: grad.conj()
  complex:
    real: grad
    imag: tenon::imag(grad)
  copy_:
    self: zeros
    src: grad
  fill_.*:
    self: zeros
    value: grad
  zero_ uniform_ normal_ random_* exponential_ cauchy_ log_normal_ geometric_ bernoulli*:
    self: zeros
    p: zeros
  normal.Tensor_* normal.float_Tensor:
    mean: zeros
    std: zeros
  cat:
    tensors: cat_gradients(grad, metadata_list(tensors), dim)
  flip:
    self: grad.flip(dims)
  roll:
    self: grad.roll(negated(shifts), dims)
  repeat:
    self: repeat_gradient(grad, self.sizes(), repeats)
  tril triu:
    self: OPERATOR(grad, diagonal)
  constant_pad_nd:
    self: tenon::constant_pad_nd(grad, negated(pad))
  reflection_pad?d replication_pad?d:
    self: OPERATOR_backward(grad, self, padding)
  reflection_pad?d_backward replication_pad?d_backward:
    grad_output: FORWARD(grad, padding)
    self: zeros
  im2col:
    self: >
      by_parts(grad, [&](const Tensor& part) {
      return tenon::col2im(part, self.sizes().slice(self.dim() - 2), kernel_size, dilation, padding, stride); })
  col2im:
    self: tenon::im2col(grad, kernel_size, dilation, padding, stride)

  # Arithmetic
  add.*:
    self: grad
    other: times(grad, alpha)
  sub.*:
    self: grad
    other: times(grad, -alpha)
  rsub.*:
    self: times(grad, -alpha)
    other: grad
  mul.*:
    self: times(grad, other)
    other: times(grad, self)
  div.Tensor div.Scalar:
    self: over(grad, other)
    other: times(-grad, self / other / other)
  div.*_mode:
    self: "rounding_mode ? tenon::zeros_like(grad) : over(grad, other)"
    other: "rounding_mode ? tenon::zeros_like(grad) : times(-grad, self / other / other)"
  remainder.*:
    self: grad
    other: -grad * as_tensor(self).div(other, "floor")
  fmod.*:
    self: grad
    other: -grad * self.div(other, "trunc")
  pow.*:
    self: base_gradient(grad, self, exponent)
    exponent: exponent_gradient(grad, as_tensor(self), exponent, result)
  addcmul:
    self: grad
    tensor1: times(grad, tensor2 * value)
    tensor2: times(grad, tensor1 * value)
  addcdiv:
    self: grad
    tensor1: over(times(grad, value), tensor2)
    tensor2: times(times(grad, -value), tensor1 / tensor2 / tensor2)
  lerp.*:
    self: grad - times(grad, weight)
    end: times(grad, weight)
    weight: times(grad, end - self)
  maximum:
    self: share_of_larger(grad, self, other)
    other: share_of_larger(grad, other, self)
  minimum:
    self: share_of_larger(grad, other, self)
    other: share_of_larger(grad, self, other)
  fmax:
    self: only_where((self >= other) | other.isnan(), grad)
    other: except_where((self >= other) | other.isnan(), grad)
  fmin:
    self: only_where((self <= other) | other.isnan(), grad)
    other: except_where((self <= other) | other.isnan(), grad)
  clamp:
    self: only_within(grad, self, as_tensor(min), as_tensor(max))
  clamp.Tensor:
    self: only_within(grad, self, min, max)
    min: "only_where(max.defined() ? (self < min) & (min < max) : self < min, grad)"
    max: "only_where(min.defined() ? (self > max) | (max < min) : self > max, grad)"
  clamp_min*:
    self: only_where(self >= min, grad)
    min: only_where(self < min, grad)
  clamp_max*:
    self: only_where(self <= max, grad)
    max: only_where(self > max, grad)
  where.*:
    self: only_where(condition, grad)
    other: except_where(condition, grad)
  masked_fill.*:
    self: except_where(mask, grad)
    value: only_where(mask, grad)
  nan_to_num:
    self: only_where(self.isfinite(), grad)
  neg: {self: -grad}
  frac: {self: grad}
  nextafter:
    self: except_where(self == other, grad)
    other: zeros
  sign floor ceil trunc round round.decimals: {self: zeros}
  abs: {self: grad * self.sgn()}
  sgn:
    self: "self.is_complex() ? except_where(self == 0, (grad - result * tenon::real(times(grad, result))) / self.abs()) : tenon::zeros_like(grad)"
  angle:
    self: "self.is_complex() ? except_where(self == 0, grad * kImaginary / self.conj()) : tenon::zeros_like(grad)"
  copysign.*:
    self: except_where(self == 0, grad * (result / self))
    other: zeros
  frexp.Tensor:
    self: grad / result1.to(grad.scalar_type()).exp2()
  ldexp.Tensor:
    self: times(grad, other.to(grad.scalar_type()).exp2())
    other: times(grad, result * std::numbers::ln2)

  # Functions
  reciprocal:
    self: times(-grad, result * result)
  sqrt:
    self: over(grad, result * 2)
  rsqrt:
    self: times(grad * -0.5, result.pow(3))
  exp:
    self: times(grad, result)
  exp2:
    self: times(grad, result * std::numbers::ln2)
  expm1:
    self: times(grad, result + 1)
  log:
    self: over(grad, self)
  log2:
    self: over(grad, self * std::numbers::ln2)
  log10:
    self: over(grad, self * std::numbers::ln10)
  log1p:
    self: over(grad, self + 1)
  sin:
    self: times(grad, self.cos())
  cos:
    self: times(-grad, self.sin())
  tan:
    self: times(grad, result * result + 1)
  asin:
    self: times(grad, (1 - self * self).rsqrt())
  acos:
    self: times(-grad, (1 - self * self).rsqrt())
  atan:
    self: over(grad, self * self + 1)
  sinh:
    self: times(grad, self.cosh())
  cosh:
    self: times(grad, self.sinh())
  asinh:
    self: times(grad, (self * self + 1).rsqrt())
  acosh:
    self: "times(grad, self.is_complex() ? (self + 1).rsqrt() * (self - 1).rsqrt() : (self * self - 1).rsqrt())"
  atanh:
    self: over(grad, 1 - self * self)
  tanh sigmoid:
    self: OPERATOR_backward(grad, result)
  logit:
    self: tenon::logit_backward(grad, self, eps)
  sinc:
    self: except_where(self == 0, times(grad, ((self * kPi).cos() - result) / self))
  deg2rad rad2deg:
    self: OPERATOR(grad)
  atan2:
    self: grad * other * inverse_or_zero(self * self + other * other)
    other: -grad * self * inverse_or_zero(self * self + other * other)
  hypot:
    self: grad * (self / result)
    other: grad * (other / result)
  logaddexp:
    self: over(grad, (other - self).exp() + 1)
    other: over(grad, (self - other).exp() + 1)
  logaddexp2:
    self: grad / ((other - self).exp2() + 1)
    other: grad / ((self - other).exp2() + 1)
  xlogy.*:
    self: except_where((self == 0) & (as_tensor(other) <= 0), tenon::xlogy(grad, other))
    other: grad * self / other
  special_xlog1py*:
    self: except_where((self == 0) & (as_tensor(other) <= -1), tenon::special_xlog1py(grad, other))
    other: grad * self / (other + 1)
  erf:
    self: grad * (2 * std::numbers::inv_sqrtpi) * (-self * self).exp()
  erfc:
    self: grad * (-2 * std::numbers::inv_sqrtpi) * (-self * self).exp()
  erfinv:
    self: grad / (2 * std::numbers::inv_sqrtpi) * (result * result).exp()
  special_erfcx:
    self: grad * 2 * (self * result - std::numbers::inv_sqrtpi)
  special_ndtr:
    self: grad * normal_density(self)
  special_log_ndtr:
    self: grad * (self * self * -0.5 - result).exp() / std::sqrt(2 * kPi)
  special_ndtri:
    self: grad / normal_density(result)
  special_entr:
    self: -grad * (self.log() + 1)
  lgamma:
    self: grad * self.digamma()
  digamma:
    self: grad * tenon::polygamma(1, self)
  polygamma:
    self: grad * tenon::polygamma(n + 1, self)
  igamma:
    other: grad * gamma_density(self, other)
  igammac:
    other: -grad * gamma_density(self, other)
  special_zeta special_zeta.self_scalar:
    other: -grad * self * tenon::special_zeta(as_tensor(self) + 1, other)
  i0:
    self: grad * tenon::special_i1(self)
  special_i0e:
    self: grad * (tenon::special_i1e(self) - self.sgn() * result)
  special_i1:
    self: grad * (self.i0() - quotient_or_half(result, self))
  special_i1e:
    self: grad * (tenon::special_i0e(self) - self.sgn() * result - quotient_or_half(result, self))
  special_bessel_j0:
    self: -grad * tenon::special_bessel_j1(self)
  special_bessel_j1:
    self: grad * (tenon::special_bessel_j0(self) - quotient_or_half(result, self))
  special_bessel_y0:
    self: -grad * tenon::special_bessel_y1(self)
  special_bessel_y1:
    self: grad * (tenon::special_bessel_y0(self) - result / self)
  special_modified_bessel_k0:
    self: -grad * tenon::special_modified_bessel_k1(self)
  special_modified_bessel_k1:
    self: -grad * (tenon::special_modified_bessel_k0(self) + result / self)

  # Activations
  relu:
    self: tenon::threshold_backward(grad, result, 0)
  relu6:
    self: tenon::hardtanh_backward(grad, result, 0, 6)
  hardtanh:
    self: tenon::hardtanh_backward(grad, result, min_val, max_val)
  threshold:
    self: tenon::threshold_backward(grad, self, threshold)
  leaky_relu:
    self: tenon::leaky_relu_backward(grad, self, negative_slope, false)
  gelu:
    self: tenon::gelu_backward(grad, self, approximate)
  silu mish hardsigmoid hardswish:
    self: OPERATOR_backward(grad, self)
  elu:
    self: tenon::elu_backward(grad, alpha, scale, input_scale, false, self)
  selu:
    self: tenon::elu_backward(grad, kSeluAlpha, kSeluScale, 1, true, result)
  celu:
    self: tenon::elu_backward(grad, alpha, 1, 1 / alpha.toDouble(), false, self)
  softplus:
    self: tenon::softplus_backward(grad, self, beta, threshold)
  log_sigmoid log_sigmoid_forward:
    self: grad * (-self).sigmoid()
  hardshrink softshrink:
    self: OPERATOR_backward(grad, self, lambd)
  _prelu_kernel:
    self: tenon::where(self > 0, grad, grad * weight)
    weight: except_where(self > 0, grad * self)
  glu:
    self: tenon::glu_backward(grad, self, dim)
  native_dropout:
    input: "train.value_or(true) ? tenon::native_dropout_backward(grad, result1, p == 1 ? 0 : 1 / (1 - p)) : grad"
  native_dropout_backward:
    grad_output: tenon::native_dropout_backward(grad, mask, scale)
  threshold_backward:
    grad_output: OPERATOR(grad, self, threshold)
    self: zeros
  hardtanh_backward:
    grad_output: OPERATOR(grad, self, min_val, max_val)
    self: zeros
  leaky_relu_backward:
    grad_output: OPERATOR(grad, self, negative_slope, self_is_result)
    self: zeros
  hardsigmoid_backward:
    grad_output: OPERATOR(grad, self)
    self: zeros
  hardswish_backward:
    grad_output: OPERATOR(grad, self)
    self: only_where(self.abs() < 3, grad * grad_output / 3)
  hardshrink_backward softshrink_backward:
    grad_out: OPERATOR(grad, self, lambd)
    grad_output: OPERATOR(grad, self, lambd)
    self: zeros
  _softmax _safe_softmax:
    self: tenon::_softmax_backward_data(grad, result, dim, grad.scalar_type())
  _log_softmax:
    self: tenon::_log_softmax_backward_data(grad, result, dim, grad.scalar_type())

  # Indexing
  gather:
    self: grad.new_zeros(self.sizes()).scatter_add_(dim, index, grad)
  index_select:
    self: grad.new_zeros(self.sizes()).index_add_(dim, index, grad)
  take:
    self: grad.new_zeros(self.sizes()).put_(index, grad, true)
  put:
    self: "accumulate ? grad : grad.put(index, grad.new_zeros(index.sizes()))"
    source: grad.take(index).reshape(source.sizes())
  scatter.src scatter.value:
    self: grad.scatter(dim, index, 0)
    src: padded_to(grad.gather(dim, index), src.sizes())
  scatter_add:
    self: grad
    src: padded_to(grad.gather(dim, index), src.sizes())
  scatter_reduce.two:
    self src: scatter_reduce_gradients(grad, self, dim, index, src, reduce, include_self, result)
  index_reduce:
    self source: scatter_reduce_gradients(grad, self, dim, index_like(index, source, dim), source, reduce, include_self, result)
  index_copy:
    self: grad.index_fill(dim, index, 0)
    source: grad.index_select(dim, index).reshape(source.sizes())
  index_add:
    self: grad
    source: times(grad.index_select(dim, index).reshape(source.sizes()), alpha)
  index_fill.*:
    self: grad.index_fill(dim, index, 0)
    value: only_where(tenon::zeros_like(grad, kBool).index_fill_(dim, index, true), grad)
  index.Tensor:
    self: tenon::index_put_(grad.new_zeros(self.sizes()), indices, grad, true)
  index_put index_put_:
    self: "accumulate ? grad : tenon::index_put(grad, indices, grad.new_zeros({}))"
    values: tenon::index(grad, indices)
  masked_select:
    self: masked_select_gradient(grad, self.sizes(), mask)
  masked_scatter:
    self: except_where(mask, grad)
    source: padded_to(grad.masked_select(mask), source.numel()).view(source.sizes())
  embedding:
    weight: tenon::embedding_dense_backward(grad, indices, weight.size(0), padding_idx, scale_grad_by_freq)
  embedding_dense_backward:
    grad_output: looked_up_gradient(grad, indices, padding_idx, scale_grad_by_freq)
  _embedding_bag:
    weight: >
      tenon::_embedding_bag_backward(grad, indices, offsets, result1, result2, result3, weight.size(0),
      scale_grad_by_freq, mode, false, per_sample_weights, padding_idx)
    per_sample_weights: tenon::_embedding_bag_per_sample_weights_backward(grad, weight, indices, offsets, result1, mode, padding_idx)

  # Reductions and scans
  sum:
    self: grad.expand(self.sizes())
  mean:
    self: (grad / self.numel()).expand(self.sizes())
  sum.dim_IntList:
    self: Reduced(self.sizes(), dim).spread(grad)
  mean.dim:
    self: Reduced(self.sizes(), dim).spread(grad / Reduced(self.sizes(), dim).count())
  nansum:
    self: except_where(self.isnan(), Reduced(self.sizes(), dim).kept(grad))
  prod.dim_int:
    self: times(Reduced(self.sizes(), dim).kept(grad), product_of_others(self.to(grad.scalar_type()), dim))
  amax amin:
    self: shared_among_equals(grad, self, dim, result)
  median nanmedian:
    self: shared_among_equals(grad, self, nullopt, result)
  max.dim min.dim median.dim nanmedian.dim kthvalue mode:
    self: scattered(Reduced(self.sizes(), dim).kept(grad), dim, Reduced(self.sizes(), dim).kept(result1), self.sizes())
  sort sort.stable topk cummax cummin:
    self: scattered(grad, dim, result1, self.sizes())
  logsumexp:
    self: times(Reduced(self.sizes(), dim).kept(grad), (self - Reduced(self.sizes(), dim).kept(result)).exp())
  var.correction:
    self: variance_gradient(grad, self, dim, correction)
  std.correction:
    self: variance_gradient(except_where(result == 0, grad / (result * 2)), self, dim, correction)
  linalg_vector_norm:
    self: norm_gradient(grad, self, ord.toDouble(), dim, result)
  cumsum:
    self: grad.flip(dim).cumsum(dim).flip(dim)
  cumprod:
    self: cumprod_gradient(grad, self.to(grad.scalar_type()), dim, result)
  logcumsumexp:
    self: logcumsumexp_gradient(grad, self, dim, result)
  cdist _cdist_forward:
    x1: distance_gradient(grad, x1, x2, p, result)
    x2: distance_gradient(grad.mT(), x2, x1, p, result.mT())

  # Products
  mm bmm:
    self: product_like(metadata(self), grad, mat2.mH())
    mat2: product_like(metadata(mat2), self.mH(), grad)
  addmm:
    self: times(grad, beta)
    mat1: times(product_like(metadata(mat1), grad, mat2.mH()), alpha)
    mat2: times(product_like(metadata(mat2), mat1.mH(), grad), alpha)
  baddbmm:
    self: times(grad, beta)
    batch1: times(product_like(metadata(batch1), grad, batch2.mH()), alpha)
    batch2: times(product_like(metadata(batch2), batch1.mH(), grad), alpha)
  linear:
    input: "weight.dim() == 2 ? grad.matmul(weight.conj()) : times(grad.unsqueeze(-1), weight)"
    weight: linear_weight_gradient(grad, input, weight.sizes())
    bias: grad
  linalg_cross:
    self: tenon::linalg_cross(other.conj().expand_as(grad), grad, dim)
    other: tenon::linalg_cross(grad, self.conj().expand_as(grad), dim)
  convolution:
    input weight bias: >
      convolution_gradients(grad, input, weight, {stride, padding, dilation, transposed, output_padding, groups}, wanted)
  convolution_backward:
    grad_output input weight: >
      second_convolution_gradients(grads, grad_output, input, weight,
      {stride, padding, dilation, transposed, output_padding, groups}, wanted)

  # Factorisations and solvers
  linalg_inv linalg_inv_ex:
    A: -result.mH().matmul(grad).matmul(result.mH())
  linalg_solve linalg_solve_ex _linalg_solve_ex:
    A B: solve_gradients(grad, A, B.sizes(), left, result)
  linalg_solve_triangular:
    self B: triangular_solve_gradients(grad, self, upper, left, unitriangular, result)
  linalg_det _linalg_det:
    A: times(per_matrix(grad), cofactors(A, result))
  logdet:
    self: per_matrix(grad) * inverse_or_nan(self).mH()
  linalg_slogdet _linalg_slogdet:
    A: per_matrix(slogdet_factor(filled_grads, result)) * inverse_or_nan(A).mH()
  linalg_cholesky linalg_cholesky_ex:
    self: "upper ? cholesky_gradient(grad.mH(), result.mH()) : cholesky_gradient(grad, result)"
  cholesky_solve:
    self: grad.cholesky_solve(input2, upper)
    input2: factor_gradient(grad.cholesky_solve(input2, upper).matmul(result.mH()), input2, upper)
  cholesky_inverse:
    self: factor_gradient(result.matmul(grad).matmul(result), self, upper)
  linalg_lu_factor linalg_lu_factor_ex _lu_with_info:
    A: lu_gradient(grad, result, result1)
    self: lu_gradient(grad, result, result1)
  lu_unpack:
    LU_data: "unpack_data ? padded_to(filled_grads[1].tril(-1), LU_data.sizes()) + padded_to(filled_grads[2].triu(), LU_data.sizes()) : Tensor()"
  linalg_qr:
    A: qr_gradient(filled_grads, mode, result, result1)
  linalg_eigh:
    self: eigh_gradient(grads, result, result1)
  linalg_eig:
    self: eig_gradient(grads, result, result1)
  linalg_svd:
    A: svd_gradient(grads, result, result1, result2)
  linalg_pinv* pinverse:
    self: pinv_gradient(grad, self, result)
    atol: none
    rtol: none
    rcond: none
  linalg_lstsq:
    self b: lstsq_gradients(grads, self, b, result)

  # Fourier transforms
  _fft_c2c:
    self: tenon::_fft_c2c(grad, dim, normalization, !forward)
  _fft_r2c:
    self: tenon::_fft_c2c(padded_to(grad, self.sizes()), dim, normalization, false)
  _fft_c2r:
    self: padded_to(with_mirrored_bins(tenon::_fft_r2c(grad, dim, normalization, true), dim.back(), last_dim_size), self.sizes())

  # Images
  max_pool2d_with_indices max_pool3d_with_indices:
    self: OPERATOR_backward(grad, self, kernel_size, stride, padding, dilation, ceil_mode, result1)
  adaptive_max_pool2d adaptive_max_pool3d:
    self: OPERATOR_backward(grad, self, result1)
  fractional_max_pool?d:
    self: OPERATOR_backward(grad, self, kernel_size, output_size, result1)
    random_samples: none
  max_pool1d_with_indices adaptive_max_pool1d:
    self: scattered(grad, -1, result1, self.sizes())
  max_pool2d_with_indices_backward adaptive_max_pool2d_backward fractional_max_pool2d_backward:
    grad_output: picked(grad, indices, 2)
    self: zeros
  max_pool3d_with_indices_backward adaptive_max_pool3d_backward fractional_max_pool3d_backward:
    grad_output: picked(grad, indices, 3)
    self: zeros
  max_unpool2d:
    self: picked(grad, indices, 2)
  max_unpool3d:
    self: picked(grad, indices, 3)
  avg_pool2d avg_pool3d:
    self: OPERATOR_backward(grad, self, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
  avg_pool?d_backward:
    grad_output: FORWARD(grad, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
    self: zeros
  adaptive_avg_pool2d:
    self: tenon::_adaptive_avg_pool2d_backward(grad, self)
  adaptive_avg_pool3d:
    self: tenon::_adaptive_avg_pool3d_backward(grad, self)
  _adaptive_avg_pool2d_backward:
    grad_output: FORWARD(grad, grad_output.sizes().slice(grad_output.dim() - 2))
    self: zeros
  _adaptive_avg_pool3d_backward:
    grad_output: FORWARD(grad, grad_output.sizes().slice(grad_output.dim() - 3))
    self: zeros
  upsample_nearest?d _upsample_nearest_exact?d:
    self: OPERATOR_backward(grad, output_size, self.sizes(), scales...)
  upsample_nearest?d_backward _upsample_nearest_exact?d_backward:
    grad_output: FORWARD(grad, output_size, scales...)
  upsample_*linear?d upsample_bicubic2d _upsample_*2d_aa:
    self: OPERATOR_backward(grad, output_size, self.sizes(), align_corners, scales...)
  upsample_*linear?d_backward upsample_bicubic2d_backward _upsample_*2d_aa_backward:
    grad_output: FORWARD(grad, output_size, align_corners, scales...)
  affine_grid_generator:
    theta: tenon::affine_grid_generator_backward(grad, size, align_corners)
  affine_grid_generator_backward:
    grad: tenon::affine_grid_generator(grad, size, align_corners)
  grid_sampler_?d:
    input grid: OPERATOR_backward(grad, input, grid, interpolation_mode, padding_mode, align_corners, wanted)

  # Norms, attention and recurrent layers
  native_batch_norm:
    input weight bias: OPERATOR_backward(grad, input, weight, running_mean, running_var, result1, result2, training, eps, wanted)
  native_layer_norm:
    input weight bias: OPERATOR_backward(grad, input, normalized_shape, result1, result2, weight, bias, wanted)
  _fused_rms_norm:
    input weight: OPERATOR_backward(grad, input, normalized_shape, result1, weight, wanted)
  native_group_norm:
    input weight bias: OPERATOR_backward(grad, input, result1, result2, weight, N, C, HxW, group, wanted)
  _scaled_dot_product_flash_attention_for_cpu:
    query key value: OPERATOR_backward(grad, query, key, value, result, result1, dropout_p, is_causal, attn_mask, scale)
  _scaled_dot_product_efficient_attention:
    query key value attn_bias: >
      OPERATOR_backward(grad, query, key, value, attn_bias, result, result1, result2, result3, dropout_p, wanted,
      is_causal, scale)
  _scaled_dot_product_cudnn_attention:
    query key value: >
      OPERATOR_backward(grad, query, key, value, result, result1, result6, result7, attn_bias, result2, result3,
      query.size(2), key.size(2), dropout_p, is_causal, scale)
  _cudnn_rnn:
    # The backward pass writes to the reserve buffer.
    input weight hx cx: >
      in_schema_order(tenon::_cudnn_rnn_backward(input, weight, weight_stride0, result4, hx, cx, result, filled_grads[0],
      grads[1], grads[2], mode, hidden_size, proj_size, num_layers, batch_first, dropout, train, bidirectional,
      batch_sizes, dropout_state, keeps_graph ? result3.clone() : result3, {true, true, wanted[3], true}))
    weight_buf: none
  _pack_padded_sequence:
    input: tenon::_pack_padded_sequence_backward(grad, input.sizes(), result1, batch_first)
  _pad_packed_sequence:
    data: std::get<0>(tenon::_pack_padded_sequence(grad, result1, batch_first))

  # Losses
  mse_loss:
    self: tenon::mse_loss_backward(grad, self, target, reduction)
    target: tenon::mse_loss_backward(grad, target, self, reduction)
  smooth_l1_loss:
    self: OPERATOR_backward(grad, self, target, reduction, beta)
    target: OPERATOR_backward(grad, target, self, reduction, beta)
  huber_loss:
    self: OPERATOR_backward(grad, self, target, reduction, delta)
    target: OPERATOR_backward(grad, target, self, reduction, delta)
  binary_cross_entropy:
    self: OPERATOR_backward(grad, self, target, weight, reduction)
    target: weighted(-per_loss(grad, self, reduction) * self.logit(), weight)
  binary_cross_entropy_with_logits:
    self: weighted(per_loss(grad, self, reduction) * ((1 - target) * self.sigmoid() - weighted(target, pos_weight) * (-self).sigmoid()), weight)
    target: weighted(per_loss(grad, self, reduction) * (tenon::log_sigmoid(-self) - weighted(tenon::log_sigmoid(self), pos_weight)), weight)
  nll_loss_forward nll_loss2d_forward:
    self: tenon::nll_loss_backward(grad, self, target, weight, reduction, ignore_index, result1)
  nll_loss_backward nll_loss2d_backward:
    grad_output: tenon::nll_loss_nd(grad, target, weight, reduction, ignore_index).reshape(grad_output.sizes())
    self: zeros
  _ctc_loss _ctc_loss.Tensor:
    log_probs: tenon::_ctc_loss_backward(grad, log_probs, targets, input_lengths, target_lengths, result, result1, blank, zero_infinity)

  # Fake quantisation passes the gradient of the values that were in range.
  fake_quantize_per_tensor_affine_cachemask _fake_quantize_per_tensor_affine_cachemask_tensor_qparams fake_quantize_per_channel_affine_cachemask:
    self: only_where(result1, grad)

replacements:
  as_strided_: become(self, self.as_strided(size, stride, storage_offset))
  squeeze_: become(self, self.squeeze())
  squeeze_.*: become(self, self.squeeze(dim))
  unsqueeze_: become(self, self.unsqueeze(dim))
  transpose_: become(self, self.transpose(dim0, dim1))
  t_: become(self, self.t())
  narrow.Tensor: self.narrow(dim, start.item<int64_t>(), length)
  tensor_split.indices: split_at(self, indices, dim)
  tensor_split.tensor_indices_or_sections: split_at(self, tensor_indices_or_sections, dim)
  as_strided_scatter: scattered_by_strides(self, src, size, stride, storage_offset)
  fill_diagonal_: self.masked_fill_(tenon::zeros_like(self, kBool).fill_diagonal_(true, wrap), fill_value)
  tile: self.repeat(with_leading_ones(dims, self.dim()))
  pad: padded(self, pad, mode, value)
  take_along_dim: "dim ? gathered_broadcasting(self, *dim, indices) : self.take(indices.flatten())"
  polar: tenon::complex(abs * angle.cos(), abs * angle.sin())
  mvlgamma: multivariate_log_gamma(self, p)
  prelu: "tenon::_prelu_kernel(self, weight.numel() == 1 ? weight.reshape({}) : per_channel(weight, self.dim()))"
  rrelu: tenon::rrelu_with_noise(self, tenon::empty_like(self), lower, upper, training, generator)
  rrelu_with_noise: with_random_slopes(self, noise, lower, upper, training, generator)
  dropout: "train && p != 0 ? std::get<0>(tenon::native_dropout(input, p, train)) : input"
  feature_dropout: "train && p != 0 ? input * tenon::feature_dropout(channel_ones(input), p, train) : input"
  alpha_dropout: "train && p != 0 ? alpha_dropped(input, tenon::ones_like(input), p) : input"
  feature_alpha_dropout: "train && p != 0 ? alpha_dropped(input, channel_ones(input), p) : input"
  dropout_: self.copy_(tenon::dropout(self, p, train))
  feature_dropout_: self.copy_(tenon::feature_dropout(self, p, train))
  alpha_dropout_: self.copy_(tenon::alpha_dropout(self, p, train))
  feature_alpha_dropout_: self.copy_(tenon::feature_alpha_dropout(self, p, train))
  embedding_bag: tenon::_embedding_bag(weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights, include_last_offset)
  embedding_bag.padding_idx: >
    tenon::_embedding_bag(weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights, include_last_offset,
    padding_idx ? wrap_dim(*padding_idx, weight.size(0), "padding_idx") : -1)

  aminmax: std::tuple(self.amin(all_or(dim), keepdim), self.amax(all_or(dim), keepdim))
  nanmean: self.nansum(dim, keepdim, dtype) / self.isnan().logical_not().sum(dim, keepdim)
  var_mean.correction: std::tuple(self.var(dim, correction, keepdim), self.mean(dim, keepdim))
  std_mean.correction: std::tuple(self.std(dim, correction, keepdim), self.mean(dim, keepdim))
  addr: "beta.toBool() ? self * beta + vec1.outer(vec2) * alpha : vec1.outer(vec2) * alpha + self.masked_fill(self.new_ones({}, kBool), 0)"
  linalg_vecdot: (x.conj() * y).sum(dim)
  cosine_similarity: cosine_between(x1, x2, dim, eps)
  pdist: distances_of_pairs(self, p)
  normalize: self / tenon::linalg_vector_norm(self, p, dim, true).clamp_min(eps)
  _weight_norm: v * (g / norm_except(v, dim))

  linalg_lu: unpacked_lu(A, pivot)
  linalg_lu_solve: solved_by_lu(LU, pivots, B, left, adjoint)
  lu_solve: tenon::linalg_lu_solve(LU_data, LU_pivots, self)
  triangular_solve: solved_with_coefficients(self, A, upper, transpose, unitriangular)
  qr: 'tenon::linalg_qr(self, some ? "reduced" : "complete")'
  linalg_householder_product: first_columns_of_q(input, tau)
  ormqr: "left ? reflected(input3, self, input2, transpose) : reflected(input3.mH(), self, input2, !transpose).mH()"
  linalg_eigvalsh: std::get<0>(tenon::linalg_eigh(self, UPLO))
  linalg_eigvals: std::get<0>(tenon::linalg_eig(self))
  linalg_svdvals: std::get<1>(tenon::linalg_svd(A, false, driver))
  svd: older_svd(self, some, compute_uv)

  max_pool1d max_pool2d max_pool3d: std::get<0>(OPERATOR_with_indices(self, kernel_size, stride, padding, dilation, ceil_mode))
  avg_pool1d: >
    tenon::avg_pool2d(self.unsqueeze(-2), after(1, kernel_size), after(1, stride.empty() ? kernel_size : stride),
    after(0, padding), ceil_mode, count_include_pad).squeeze(-2)
  adaptive_avg_pool1d: tenon::adaptive_avg_pool2d(self.unsqueeze(-2), after(1, output_size)).squeeze(-2)

  batch_norm: "input.numel() == 0 ? input.clone() : std::get<0>(tenon::native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps))"
  layer_norm: std::get<0>(tenon::native_layer_norm(input, normalized_shape, weight, bias, eps))
  rms_norm: normalized_by_rms(input, normalized_shape, weight, eps)
  group_norm: normalized_groups(input, num_groups, weight, bias, eps)
  instance_norm: normalized_instances(input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps)

  nll_loss nll_loss2d nll_loss_nd: std::get<0>(tenon::nll_loss_forward(self, target, weight, reduction, ignore_index))
  cross_entropy_loss: cross_entropy(self, target, weight, reduction, ignore_index, label_smoothing)
  l1_loss: reduced((self - target).abs(), reduction)
  kl_div: "reduced(log_target ? target.exp() * (target - self) : target.xlogy(target) - target * self, reduction)"
  soft_margin_loss: reduced(-tenon::log_sigmoid(self * target), reduction)
  hinge_embedding_loss: reduced(only_where(target != 1, (margin - self).clamp_min(0)) + only_where(target != -1, self), reduction)
  margin_ranking_loss: reduced((margin - target * (input1 - input2)).clamp_min(0), reduction)
  poisson_nll_loss: reduced(poisson_losses(input, target, log_input, full, eps), reduction)
  cosine_embedding_loss: reduced(cosine_losses(input1, input2, target, margin), reduction)
  multi_margin_loss: reduced(margin_losses(self, target, p, margin, weight), reduction)
  multilabel_margin_loss: std::get<0>(tenon::multilabel_margin_loss_forward(self, target, reduction))
  multilabel_margin_loss_forward: label_margin_losses(self, target, reduction)
  ctc_loss.IntList: reduced_ctc_loss(log_probs, targets, input_lengths, target_lengths, blank, reduction, zero_infinity)
  ctc_loss.Tensor: tenon::ctc_loss(log_probs, targets, numbers_of(input_lengths), numbers_of(target_lengths), blank, reduction, zero_infinity)

  # A second derivative records the backward operators, which then run as their definitions.
  tanh_backward: times(grad_output, 1 - output * output)
  sigmoid_backward: times(grad_output, output * (1 - output))
  logit_backward: "(grad_output / (self * (1 - self))).masked_fill((self < eps.value_or(0)) | (self > 1 - eps.value_or(0)), eps ? 0 : NAN)"
  gelu_backward: grad_output * gelu_slope(self, approximate)
  silu_backward: grad_output * self.sigmoid() * (1 + self * (-self).sigmoid())
  mish_backward: grad_output * (tenon::softplus(self).tanh() + self * self.sigmoid() * (1 - tenon::softplus(self).tanh().square()))
  elu_backward: grad_output * elu_slope(self_or_result, alpha.toDouble(), scale.toDouble(), input_scale.toDouble(), is_result)
  softplus_backward: tenon::where(self * beta > threshold, grad_output, grad_output * (self * beta).sigmoid())
  glu_backward: glu_gradient(grad_output, self, dim)
  _softmax_backward_data: (output * (grad_output - (grad_output * output).sum(dim, true))).to(input_dtype)
  _log_softmax_backward_data: (grad_output - output.exp() * grad_output.sum(dim, true)).to(input_dtype)
  mse_loss_backward: per_loss(grad_output, self - target, reduction) * 2 * (self - target)
  smooth_l1_loss_backward: "per_loss(grad_output, self - target, reduction) * (beta == 0 ? (self - target).sign() : ((self - target) / beta).clamp(-1, 1))"
  huber_loss_backward: per_loss(grad_output, self - target, reduction) * (self - target).clamp(-delta, delta)
  binary_cross_entropy_backward: weighted(per_loss(grad_output, self, reduction) * (self - target) / (self * (1 - self)).clamp_min(1e-12), weight)
  native_batch_norm_backward: batch_norm_gradients(grad_out, input, weight, running_mean, running_var, save_invstd, train, eps)
  native_layer_norm_backward: layer_norm_gradients(grad_out, input, normalized_shape, rstd, weight, /*is_centered=*/true)
  _fused_rms_norm_backward: first_two(layer_norm_gradients(grad_out, input, normalized_shape, rstd, weight, /*is_centered=*/false))
  native_group_norm_backward: group_norm_gradients(grad_out, input, rstd, weight, {N, group, C / group, HxW})
  _scaled_dot_product_efficient_attention_backward: attention_gradients(grad_out_, query, key, value, attn_bias, dropout_p, is_causal, scale)

composites:
- view_as reshape_as flatten.using_ints unflatten.int ravel expand_as broadcast_to broadcast_tensors meshgrid* movedim.*
- t mT mH adjoint numpy_T matrix_H atleast_* linalg_diagonal hsplit.* vsplit.* dsplit.* positive type_as
- select_scatter slice_scatter diagonal_scatter copy fill.* lift_fresh_copy
- alias_copy as_strided_copy diagonal_copy expand_copy narrow_copy permute_copy select_copy.int slice_copy.Tensor
- squeeze_copy* t_copy transpose_copy.int unfold_copy unsqueeze_copy view_copy split_copy.Tensor split_with_sizes_copy
- unbind_copy.int view_as_real_copy view_as_complex_copy
- stack vstack dstack column_stack hstack _chunk_cat block_diag cartesian_prod combinations fliplr flipud rot90
- repeat_interleave.self_* pixel_shuffle pixel_unshuffle channel_shuffle diag_embed diag diagflat trace
- _unsafe_masked_index _unsafe_masked_index_put_accumulate
- float_power.* square polygamma_ diff gradient.*
- prod sum_to_size max min var var.dim var_mean var_mean.dim std std.dim std_mean std_mean.dim cov corrcoef
- trapezoid.* trapz.dx cumulative_trapezoid.* msort quantile* nanquantile*
- matmul dot vdot cross mv addmv addbmm outer kron linalg_multi_dot chain_matmul linalg_vander inner tensordot bilinear
- _trilinear einsum norm.* linalg_norm* linalg_matrix_norm* nuclear_norm* frobenius_norm.dim linalg__powsum renorm dist
- pairwise_distance linalg_matrix_power linalg_matrix_exp linalg_cond* linalg_tensorinv linalg_tensorsolve
- fft_*fft fft_*fft2 fft_*fftn fft_fftshift fft_ifftshift stft stft.center istft
- conv?d conv?d.padding conv_transpose?d* *upsample_*.vec grid_sampler softmax.int log_softmax.int
- _native_batch_norm_legit _native_batch_norm_legit.no_stats _native_batch_norm_legit_no_training _batch_norm_with_update
- _batch_norm_no_update scaled_dot_product_attention triplet_margin_loss
- lstm.* gru.* rnn_tanh.* rnn_relu.* lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell
- fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine.tensor_qparams fake_quantize_per_channel_affine

constants:
- detach detach_ detach_copy view.dtype view_copy.dtype _cudnn_rnn_flatten_weight
- empty_like zeros_like ones_like full_like new_* rand_like* randn_like* randint_like*
- linspace.*Tensor* logspace.*Tensor* histc histogram* bincount
