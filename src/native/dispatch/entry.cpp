#include "native/dispatch/entry.h"

#include <tenon/context.h>

#include <stdexcept>

#include "core/overlap.h"

namespace tenon::native {
namespace {

[[noreturn]] void throw_out_of_memory(const char* name) {
  OutOfMemoryError error("out of host memory");
  error.set_operator(name);
  throw OutOfMemoryError(error);
}

}  // namespace

void rethrow_from(const char* name) {
  try {
    throw;
  } catch (Error& error) {
    error.set_operator(name);
    throw;
  } catch (const std::bad_alloc&) {
    empty_host_cache();
    throw_out_of_memory(name);
  } catch (const std::length_error&) {
    throw_out_of_memory(name);
  }
}

const Tensor& or_undefined(const std::optional<Tensor>& tensor) {
  static constinit const Tensor undefined;
  return tensor ? *tensor : undefined;
}

void DeviceCheck::add(const char* name, const Tensor& tensor) {
  TENON_CHECK(tensor.defined(), "expected a tensor for {}, got an undefined one", name);
  TENON_CHECK(field_ != kReal || !isComplexType(impl(tensor).dtype),
              "expected {} of a real dtype, got {}", name, tensor.scalar_type());
  if (rule_ == kAny || (rule_ == kSameOrHostScalar && is_host_scalar(tensor))) return;
  const Device device = impl(tensor).device;
  if (name_ == nullptr) {
    name_ = name;
    device_ = device;
  }
  TENON_CHECK(device == device_, "expected {} on {} like {}, got it on {}", name, device_, name_,
              device);
}

void DeviceCheck::add(const char* name, TensorList tensors) {
  for (const Tensor& tensor : tensors) add(name, tensor);
}

void DeviceCheck::add(const char* name, ArrayRef<std::optional<Tensor>> tensors) {
  for (const auto& tensor : tensors) add_optional(name, or_undefined(tensor));
}

void check_cudnn_device(const char* name, Device device) {
  if (device.is_meta()) return;
  if (!hasCuDNN()) throw_not_built(OptionalBackend::kCudnn);
  TENON_CHECK(device.is_cuda(), "expected {} on a CUDA device, got it on {}", name, device);
}

void check_dtype(const char* name, const Tensor& tensor, DtypeSet allowed) {
  TENON_CHECK(contains(allowed, impl(tensor).dtype), "expected {} of dtype {}, got {}", name,
              dtype_names(allowed), tensor.scalar_type());
}

void check_shape(const char* name, const Tensor& tensor, IntArrayRef shape) {
  TENON_CHECK(!tensor.defined() || tensor.sizes() == shape, "expected {} of shape {}, got {}", name,
              shape, tensor.sizes());
}

void check_same_dtype(const char* name, const Tensor& tensor, const char* model_name,
                      const Tensor& model) {
  TENON_CHECK(!tensor.defined() || impl(tensor).dtype == impl(model).dtype,
              "expected {} of dtype {} like {}, got {}", name, model.scalar_type(), model_name,
              tensor.scalar_type());
}

void Destination::check(IntArrayRef shape, ScalarType dtype, Device device) const {
  TENON_CHECK(tensor.defined(), "expected a tensor for {}, got an undefined one", name);
  TENON_CHECK(tensor.device() == device, "expected {} on {}, got it on {}", name, device,
              tensor.device());
  TENON_CHECK(casts ? canCast(dtype, tensor.scalar_type()) : dtype == tensor.scalar_type(),
              "expected {} of a dtype that takes the {} result, got {}", name, dtype,
              tensor.scalar_type());
  check_writable(tensor, name);
  TENON_CHECK(mode == kOut || tensor.sizes() == shape,
              "expected {} to have the result's shape {}, got {}", name, shape, tensor.sizes());
}

void Destination::receive(const Tensor& result) const {
  if (!result.defined() || result.is_same(tensor)) return;
  // The result may be a view of this very tensor.
  const Tensor source = overlap_between(result, tensor) == Overlap::kNone ? result : result.clone();
  if (tensor.sizes() != source.sizes()) {
    resize(tensor, source.sizes(), spec_like(source, MemoryFormat::Preserve).strides);
  }
  tensor.copy_(source);
}

void deliver(TensorList results, const Destination* given) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& result = results[i];
    if (result.defined()) given[i].check(result.sizes(), result.scalar_type(), result.device());
  }
  for (size_t i = 0; i < results.size(); ++i) given[i].receive(results[i]);
}

void deliver(TensorList results, TensorList outs) {
  TENON_CHECK(outs.size() == results.size(), "expected {} tensors in out, got {}", results.size(),
              outs.size());
  std::vector<Destination> given;
  for (const Tensor& out : outs) given.push_back({out, "out", Destination::kOut, false});
  deliver(results, given.data());
}

bool Inputs::conflict_with(const Tensor& target) const {
  return !updates(target) &&
         std::any_of(tensors_.begin(), tensors_.end(), [&](const Tensor& input) {
           return input.defined() && overlap_between(input, target) != Overlap::kNone;
         });
}

Tensor choose_target(const TensorSpec& spec, Device device, const Destination& given,
                     std::initializer_list<Inputs> inputs) {
  const Tensor& wanted = given.tensor;
  // One that needs resizing gets the result afterwards, so a failure leaves it as it was.
  bool direct = wanted.scalar_type() == spec.dtype && wanted.sizes() == IntArrayRef(spec.shape) &&
                !impl(wanted).conjugated;
  bool updated = false;
  for (const Inputs& input : inputs) {
    direct = direct && !input.conflict_with(wanted);
    updated = updated || input.updates(wanted);
  }
  if (direct && !updated) {
    direct = spec.strides.empty() ? wanted.is_contiguous() : has_strides(wanted, spec.strides);
  }
  return direct ? wanted : allocate(spec, device);
}

}  // namespace tenon::native
