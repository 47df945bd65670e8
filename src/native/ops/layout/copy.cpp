// Copies, casts and fills, within a device and between two.
#include "core/overlap.h"
#include "cuda/runtime.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

using Format = std::optional<MemoryFormat>;

template <class Source>
void assign(const Tensor& target, const Source& source) {
  check_not_read_only(target, "self");
  Expression expression(target.scalar_type());
  expression.input(source).write_to(target);
}

// Copies between two devices. Only dense tensors with one layout can be copied as bytes, so any
// cast, broadcast or change of layout happens on the GPU's side, where it is faster.
void transfer(const Tensor& target, const Tensor& source, bool non_blocking) {
  const Tensor& host_side = source.is_cpu() ? source : target;
  const TensorSpec staging = spec_like(host_side, MemoryFormat::Preserve);
  const auto fits = [&](const Tensor& tensor) {
    return tensor.scalar_type() == staging.dtype && tensor.sizes() == host_side.sizes() &&
           has_strides(tensor, staging.strides) && !tensor.is_conj();
  };
  const Tensor sent = fits(source) ? source : allocate(staging, source.device()).copy_(source);
  const Tensor received = fits(target) ? target : allocate(staging, target.device());
  // A staging buffer on the host must be filled before it is read or freed.
  const bool staged = !host_side.is_same(source.is_cpu() ? sent : received);
  // Borrowed host memory that has a deleter may go back to its owner as soon as this call returns.
  const Storage& storage = *impl(host_side).storage;
  const bool may_be_released = storage.borrowed && storage.memory.release != nullptr;
  const bool waits = !non_blocking || staged || may_be_released;
  cuda::copy_bytes(received, sent, !waits);
  if (waits && target.is_cpu()) cuda::throw_faults_of_producer(source);
  if (!received.is_same(target)) assign(target, received);
}

}  // namespace

void copy_(const Tensor& self, const Tensor& src, bool non_blocking) {
  if (self.is_same(src)) return;
  TENON_CHECK(broadcasts_to(src.sizes(), self.sizes()),
              "expected src to broadcast to shape {}, got shape {}", self.sizes(), src.sizes());
  check_writable(self, "self");
  if (self.is_meta() || self.numel() == 0) return;
  TENON_CHECK(!src.is_meta(), "expected a src with elements, got one on the meta device");
  if (self.device() != src.device()) {
    if (!is_host_scalar(src)) return transfer(self, src, non_blocking);
    const Scalar number = read_scalar(src);
    return assign(self, number.isComplex() ? narrowed(number, self.scalar_type()) : number);
  }
  const Overlap overlap = overlap_between(self, src);
  TENON_CHECK(
      overlap != Overlap::kPartial,
      "expected src to be self or to share no memory with it, but they overlap; clone() src");
  if (overlap == Overlap::kSame && self.scalar_type() == src.scalar_type() &&
      self.is_conj() == src.is_conj())
    return;
  assign(self, overlap == Overlap::kNone ? src : src.clone());
}

Tensor copy(const Tensor& self, const Tensor& src, bool non_blocking) {
  return native::empty_like(self, {}, {}).copy_(src, non_blocking);
}

void fill_(const Tensor& self, const Scalar& value) {
  value.check_fits(self.scalar_type());
  assign(self, value);
}

void fill_(const Tensor& self, const Tensor& value) {
  TENON_CHECK(value.dim() == 0, "expected a 0-d value, got shape {}", value.sizes());
  if (value.is_cpu()) return native::fill_(self, value.item());
  assign(self, value.to(self.device(), self.scalar_type(), /*non_blocking=*/false,
                        /*copy=*/value.is_alias_of(self)));
}

Tensor fill(const Tensor& self, const Scalar& value) {
  return native::empty_like(self, {}, {}).fill_(value);
}
Tensor fill(const Tensor& self, const Tensor& value) {
  return native::empty_like(self, {}, {}).fill_(value);
}
void zero_(const Tensor& self) { assign(self, Scalar(0)); }

Tensor to_copy(const Tensor& self, TensorOptions options, bool non_blocking, Format memory_format) {
  Tensor out = native::empty_like(self, options, memory_format);
  native::copy_(out, self, non_blocking);
  return out;
}

Tensor clone(const Tensor& self, Format memory_format) {
  return to_copy(self, {}, false, memory_format);
}
Tensor lift_fresh_copy(const Tensor& self) { return self.clone(MemoryFormat::Contiguous); }

Tensor contiguous(const Tensor& self, MemoryFormat memory_format) {
  if (self.is_contiguous(memory_format)) return self;
  TENON_CHECK(memory_format != MemoryFormat::Preserve,
              "expected a memory_format other than Preserve");
  return self.clone(memory_format);
}

Tensor to(const Tensor& self, TensorOptions options, bool non_blocking, bool copy,
          Format memory_format) {
  const TensorOptions wanted = self.options().merge_in(options);
  const MemoryFormat format =
      memory_format.value_or(options.memory_format_opt().value_or(MemoryFormat::Preserve));
  const bool unchanged =
      wanted.dtype() == self.scalar_type() && resolve(wanted.device()) == self.device() &&
      (format == MemoryFormat::Preserve || format == self.suggest_memory_format());
  if (unchanged && !copy && !wanted.pinned_memory()) return self;
  return to_copy(self, wanted, non_blocking, format);
}

Tensor to(const Tensor& self, Device device, ScalarType dtype, bool non_blocking, bool copy,
          Format memory_format) {
  return to(self, TensorOptions(dtype).device(device), non_blocking, copy, memory_format);
}

Tensor to(const Tensor& self, ScalarType dtype, bool non_blocking, bool copy,
          Format memory_format) {
  return to(self, TensorOptions(dtype), non_blocking, copy, memory_format);
}

Tensor to(const Tensor& self, const Tensor& other, bool non_blocking, bool copy,
          Format memory_format) {
  return to(self, other.options(), non_blocking, copy, memory_format);
}

Tensor type_as(const Tensor& self, const Tensor& other) { return self.to(other); }

Tensor pin_memory(const Tensor& self, std::optional<Device>) {
  return to_copy(self, TensorOptions().pinned_memory(true), false, {});
}

Scalar item(const Tensor& self) {
  TENON_CHECK(self.numel() == 1, "expected one element in self, got shape {}", self.sizes());
  return read_scalar(self.cpu());
}

}  // namespace tenon::native

namespace tenon {

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): copy_ handles it.
Tensor& Tensor::operator=(const Tensor& other) && { return copy_(other); }
Tensor& Tensor::operator=(const Scalar& value) && { return fill_(value); }

}  // namespace tenon
