// Padding the last dimensions of a tensor.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/complex_views.h"
#include "native/engines/remap.h"
#include "native/engines/separable.h"
#include "native/portable/resample_taps.h"

namespace tenon::native {
namespace {

// Returns the most padding that one side of a dimension of this size can take.
int64_t most_padding(kernel::Remapping mode, int64_t size) {
  if (mode == kernel::kReplicate) return INT32_MAX;
  return mode == kernel::kReflect ? size - 1 : size;
}

kernel::Remapping remapping_named(std::string_view mode) {
  if (mode == "circular") return kernel::kCircular;
  if (mode == "reflect") return kernel::kReflect;
  TENON_CHECK(mode == "replicate",
              R"(expected mode to be "constant", "reflect", "replicate" or "circular", got "{}")",
              mode);
  return kernel::kReplicate;
}

TensorSpec padded_spec(const Tensor& self, int64_t spatial, IntArrayRef padding,
                       kernel::Remapping mode) {
  TENON_CHECK(std::ssize(padding) == 2 * spatial, "expected padding of {} values, got {}",
              2 * spatial, padding);
  const bool batched = self.dim() == spatial + 2;
  TENON_CHECK(
      (batched || self.dim() == spatial + 1) && product(self.sizes().slice(batched ? 1 : 0)) > 0,
      "expected self to have {} or {} dimensions, none empty but the batch, got shape {}",
      spatial + 1, spatial + 2, self.sizes());
  Shape shape(self.sizes());
  for (int64_t i = 0; i < spatial; ++i) {
    int64_t& size = shape[self.dim() - 1 - i];
    const int64_t most = most_padding(mode, size);
    const auto [least_pad, most_pad] = std::minmax(padding[2 * i], padding[2 * i + 1]);
    TENON_CHECK(most_pad <= most && least_pad >= -INT32_MAX,
                "expected padding of at most {} for a size of {}, got {}", most, size, padding);
    size += least_pad + most_pad;
    TENON_CHECK(size >= (mode == kernel::kCircular ? 0 : 1),
                "expected padding that leaves some of shape {}, got {}", self.sizes(), padding);
  }
  const bool keeps_format = batched && mode != kernel::kCircular;
  return {
      shape, self.scalar_type(),
      dense_strides(shape, keeps_format ? self.suggest_memory_format() : MemoryFormat::Contiguous)};
}

std::optional<ImageFilter> tabulate_padding(const Tensor& self, IntArrayRef padding,
                                            kernel::Remapping mode, const Tensor& out) {
  return tabulate(
      self, out, std::ssize(padding) / 2, [&](int dim, int64_t position, AxisFilter& filter) {
        const int64_t before = padding[2 * (2 - dim)];  // The pairs of amounts start with W's.
        filter.add_tap(kernel::padding_source(position - before, mode, filter.inputs - 1));
      });
}

void pad_into(const Tensor& self, IntArrayRef padding, kernel::Remapping mode, const Tensor& out) {
  if (self.is_complex()) {
    const Tensor source = resolved(self), padded = part_of(out, 0).new_empty(out.sizes());
    for (const int64_t part : {0, 1}) {
      pad_into(part_of(source, part), padding, mode, padded);
      part_of(out, part).copy_(padded);
    }
    return;
  }
  if (const auto filter = tabulate_padding(self, padding, mode, out))
    return copy_through_filter(*filter, self, out);
  const int64_t spatial = std::ssize(padding) / 2;
  Each each(self.device(), bits_dtype(self.scalar_type()));
  kernel::Remap work{each.image(self, spatial), each.image(out, spatial), false, mode, {}, {}};
  for (int64_t i = 0; i < spatial; ++i) {
    work.before[2 - i] = padding[2 * i];
    each.cover(2 * (std::abs(padding[2 * i]) + self.size(-1 - i) + out.size(-1 - i)));
  }
  remap(each, work, out);
}

Tensor pad_backward(const Tensor& grad_output, const Tensor& self, int64_t spatial,
                    IntArrayRef padding, kernel::Remapping mode) {
  check_shape("grad_output", grad_output, padded_spec(self, spatial, padding, mode).shape);
  check_same_dtype("grad_output", grad_output, "self", self);
  if (self.is_complex()) {
    const auto of_part = [&](const Tensor& part) {
      return pad_backward(part, part_of(self, 0), spatial, padding, mode);
    };
    return tenon::complex(of_part(tenon::real(grad_output)), of_part(tenon::imag(grad_output)))
        .contiguous();
  }
  Tensor out = self.new_empty(self.sizes());
  if (const auto filter = computes_in_float32(self)
                              ? tabulate_padding(self, padding, mode, grad_output)
                              : nullopt) {
    apply_filter(filter->transposed(), grad_output, out);
    return out;
  }
  kernel::PaddingGradientTaps rule{{}, mode == kernel::kReflect, {}, {}, {}};
  for (int64_t i = 0; i < spatial; ++i) {
    rule.sizes[2 - i] = self.size(-1 - i);
    rule.readers[2 - i] = grad_output.size(-1 - i);
    rule.before[2 - i] = padding[2 * i];
  }
  apply_taps(grad_output, spatial, rule, out);
  return out;
}

// Returns a view of `self` without the elements that negative padding cuts off.
Tensor cropped(const Tensor& self, IntArrayRef pad) {
  TENON_CHECK(pad.size() % 2 == 0 && pad.size() <= 2 * self.sizes().size(),
              "expected pad to hold a pair for at most {} dimensions, got {}", self.dim(), pad);
  Tensor kept = self;
  for (int64_t i = 0; 2 * i < std::ssize(pad); ++i) {
    const int64_t start = std::max<int64_t>(-pad[2 * i], 0);
    const int64_t length = self.size(-1 - i) - start + std::min<int64_t>(pad[2 * i + 1], 0);
    TENON_CHECK(length >= 0, "expected pad to crop no more than shape {}, got {}", self.sizes(),
                pad);
    kept = kept.narrow(-1 - i, start, length);
  }
  return kept;
}

Shape without_negatives(IntArrayRef pad) {
  Shape amounts(pad);
  for (int64_t& amount : amounts) amount = std::max<int64_t>(amount, 0);
  return amounts;
}

}  // namespace

Tensor constant_pad_nd(const Tensor& self, IntArrayRef pad, const Scalar& value) {
  const Tensor kept = cropped(self, pad);
  const Shape amounts = without_negatives(pad);
  Shape shape(kept.sizes());
  for (size_t i = 0; i < amounts.size(); ++i) shape[shape.size() - 1 - i / 2] += amounts[i];
  if (kept.sizes() == IntArrayRef(shape)) return kept.clone();
  Tensor out =
      tenon::full(shape, value, self.options().memory_format(self.suggest_memory_format()));
  Tensor inside = out;
  for (int64_t i = 0; 2 * i < std::ssize(pad); ++i)
    inside = inside.narrow(-1 - i, amounts[2 * i], kept.size(-1 - i));
  inside.copy_(kept);
  return out;
}

#define TENON_PADDING(name, n, mode)                                                               \
  TensorSpec name##n##d_meta(const Tensor& self, IntArrayRef padding) {                            \
    return padded_spec(self, n, padding, mode);                                                    \
  }                                                                                                \
  void name##n##d_kernel(const Tensor& self, IntArrayRef padding, const Tensor& out) {             \
    pad_into(self, padding, mode, out);                                                            \
  }                                                                                                \
  Tensor name##n##d_backward(const Tensor& grad_output, const Tensor& self, IntArrayRef padding) { \
    return pad_backward(grad_output, self, n, padding, mode);                                      \
  }
TENON_PADDING(reflection_pad, 1, kernel::kReflect)
TENON_PADDING(reflection_pad, 2, kernel::kReflect)
TENON_PADDING(reflection_pad, 3, kernel::kReflect)
TENON_PADDING(replication_pad, 1, kernel::kReplicate)
TENON_PADDING(replication_pad, 2, kernel::kReplicate)
TENON_PADDING(replication_pad, 3, kernel::kReplicate)

Tensor pad(const Tensor& self, IntArrayRef pad, std::string_view mode,
           std::optional<double> value) {
  if (mode == "constant") return native::constant_pad_nd(self, pad, value.value_or(0));
  const kernel::Remapping remapping = remapping_named(mode);
  TENON_CHECK(value.value_or(0) == 0, R"(expected no value with mode "{}", got {})", mode, *value);
  TENON_CHECK(pad.size() >= 2 && pad.size() <= 6,
              R"(expected pad for 1 to 3 dimensions with mode "{}", got {})", mode, pad);
  const bool circular = remapping == kernel::kCircular;
  const Tensor source = circular ? cropped(self, pad) : self;
  const Shape amounts = circular ? without_negatives(pad) : Shape(pad);
  Tensor out =
      allocate(padded_spec(source, std::ssize(pad) / 2, amounts, remapping), self.device());
  pad_into(source, amounts, remapping, out);
  return out;
}

}  // namespace tenon::native
