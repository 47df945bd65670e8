// Fake quantisation, which rounds numbers as quantisation would and keeps their dtype.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/formulas.h"
#include "native/ops/quantized/affine.h"

namespace tenon::native {
namespace {

using OutputAndMask = std::tuple<Tensor, Tensor>;

class FakeQuantization {
 public:
  FakeQuantization(const Tensor& self, double scale, int64_t zero, int64_t lowest, int64_t highest)
      : self_(self),
        scale_(static_cast<float>(scale)),
        inverse_(1 / static_cast<float>(scale)),
        zero_(zero),
        lowest_(static_cast<double>(lowest)),
        highest_(static_cast<double>(highest)) {
    check_quantized_range(lowest, highest);
    TENON_CHECK(zero >= lowest && zero <= highest, "expected a zero_point from {} to {}, got {}",
                lowest, highest, zero);
  }

  FakeQuantization(const Tensor& self, const Tensor& scale, const Tensor& zero, int64_t lowest,
                   int64_t highest)
      : self_(self),
        scale_(scale),
        inverse_(scale.to(kFloat).reciprocal()),
        zero_(zero),
        lowest_(static_cast<double>(lowest)),
        highest_(static_cast<double>(highest)),
        shifts_first_(zero.is_floating_point() && zero.dim() > 0) {
    check_quantized_range(lowest, highest);
    check_dtype("scale", scale, kFloatingDtypes);
  }

  Tensor output() const {
    Tensor out = tenon::empty_like(self_);
    run(out, {}, {});
    return out;
  }

  // The mask is true where nothing was clamped. If `is_off` is true, the input passes unchanged.
  OutputAndMask with_mask(const Tensor& is_off = {}) const {
    const Tensor out = tenon::empty_like(self_), mask = tenon::empty_like(self_, kBool);
    run(out, mask, is_off);
    return {out, mask};
  }

 private:
  void run(const Tensor& out, const Tensor& mask, const Tensor& is_off) const {
    KernelProgram program(self_);
    const KernelValue x = program.load(self_), inverse = inverse_.in(program),
                      zero = zero_.in(program);
    const auto level = [&](double lowest, double highest) {
      return shifts_first_ ? KernelProgram::apply(formulas::quantize_default,
                                                  {x * inverse + zero, 1, 0, lowest, highest})
                           : KernelProgram::apply(formulas::quantize_default,
                                                  {x, inverse, zero, lowest, highest});
    };
    const auto unless_off = [&](KernelValue value, KernelValue otherwise) {
      return is_off.defined() ? select(program.load(is_off), otherwise, value) : value;
    };
    const KernelValue clamped = level(lowest_, highest_);
    program.store(out, unless_off((clamped - zero) * scale_.in(program), x));
    if (mask.defined())
      program.store(mask, unless_off(equals(level(-HUGE_VAL, HUGE_VAL), clamped), 1));
    program.run();
  }

  const Tensor& self_;
  const AffineParameter scale_, inverse_, zero_;
  const double lowest_, highest_;
  // A floating zero point for each channel is added before the rounding.
  const bool shifts_first_ = false;
};

FakeQuantization per_tensor(const Tensor& self, const Tensor& scale, const Tensor& zero,
                            int64_t lowest, int64_t highest) {
  return {self, single("scale", scale), single("zero_point", zero), lowest, highest};
}

FakeQuantization per_channel(const Tensor& self, const Tensor& scale, const Tensor& zero,
                             int64_t axis, int64_t lowest, int64_t highest) {
  return {self, along("scale", scale, self, axis), along("zero_point", zero, self, axis), lowest,
          highest};
}

Tensor whole(const Tensor& zero, int64_t lowest, int64_t highest) {
  return zero.round().clamp_(lowest, highest).to(kInt);
}

}  // namespace

Tensor fake_quantize_per_tensor_affine(const Tensor& self, double scale, int64_t zero_point,
                                       int64_t quant_min, int64_t quant_max) {
  return FakeQuantization(self, scale, zero_point, quant_min, quant_max).output();
}

Tensor fake_quantize_per_tensor_affine(const Tensor& self, const Tensor& scale,
                                       const Tensor& zero_point, int64_t quant_min,
                                       int64_t quant_max) {
  return per_tensor(self, scale, zero_point, quant_min, quant_max).output();
}

OutputAndMask fake_quantize_per_tensor_affine_cachemask(const Tensor& self, double scale,
                                                        int64_t zero_point, int64_t quant_min,
                                                        int64_t quant_max) {
  return FakeQuantization(self, scale, zero_point, quant_min, quant_max).with_mask();
}

OutputAndMask fake_quantize_if_enabled(const Tensor& self, const Tensor& scale,
                                       const Tensor& zero_point, const Tensor& fake_quant_enabled,
                                       int64_t quant_min, int64_t quant_max) {
  const Tensor is_off = single("fake_quant_enabled", fake_quant_enabled).lt(1);
  return per_tensor(self, scale, zero_point, quant_min, quant_max).with_mask(is_off);
}

Tensor fake_quantize_per_channel_affine(const Tensor& self, const Tensor& scale,
                                        const Tensor& zero_point, int64_t axis, int64_t quant_min,
                                        int64_t quant_max) {
  return per_channel(self, scale, zero_point, axis, quant_min, quant_max).output();
}

OutputAndMask fake_quantize_per_channel_affine_cachemask(const Tensor& self, const Tensor& scale,
                                                         const Tensor& zero_point, int64_t axis,
                                                         int64_t quant_min, int64_t quant_max) {
  return per_channel(self, scale, zero_point, axis, quant_min, quant_max).with_mask();
}

Tensor fake_quantize_backward(const Tensor& grad, const Tensor& mask) {
  check_dtype("mask", mask, dtype_set(kBool));
  check_shape("mask", mask, grad.sizes());
  return grad.mul(mask);
}

Tensor fake_quantize_learnable(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                               int64_t quant_min, int64_t quant_max, double) {
  return per_tensor(self, scale, whole(zero_point, quant_min, quant_max), quant_min, quant_max)
      .output();
}

Tensor fake_quantize_learnable(const Tensor& self, const Tensor& scale, const Tensor& zero_point,
                               int64_t axis, int64_t quant_min, int64_t quant_max, double) {
  return per_channel(self, scale, whole(zero_point, quant_min, quant_max), axis, quant_min,
                     quant_max)
      .output();
}

}  // namespace tenon::native
