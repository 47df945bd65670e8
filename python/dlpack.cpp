// Sharing tensors with other libraries, without a copy.
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include "bindings.h"

namespace tenon::python {
namespace {

using Array = nb::ndarray<>;
using nb::dlpack::dtype_code;

constexpr int kDlpackCpu = nb::device::cpu::value;
constexpr int kDlpackCuda = nb::device::cuda::value;
constexpr int kDlpackPinned = nb::device::cuda_host::value;
// The protocol's special streams.
constexpr intptr_t kNoStream = -1;
constexpr intptr_t kDefaultStream = 1;
constexpr intptr_t kPerThreadStream = 2;

nb::dlpack::dtype dlpack_dtype(ScalarType dtype) {
  const dtype_code code = dtype == kBool          ? dtype_code::Bool
                          : dtype == kByte        ? dtype_code::UInt
                          : dtype == kBFloat16    ? dtype_code::Bfloat
                          : isFloatingType(dtype) ? dtype_code::Float
                                                  : dtype_code::Int;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * elementSize(dtype)), 1};
}

ScalarType tenon_dtype(nb::dlpack::dtype wanted) {
  for (const ScalarType dtype :
       {kBool, kByte, kChar, kShort, kInt, kLong, kHalf, kBFloat16, kFloat, kDouble}) {
    if (dlpack_dtype(dtype) == wanted) return dtype;
  }
  throw Error("from_dlpack: Tenon has no dtype for DLPack's type code " +
              std::to_string(wanted.code) + " of " + std::to_string(wanted.bits) + " bits");
}

}  // namespace

std::pair<int, int> dlpack_device(const Tensor& tensor) {
  if (tensor.is_meta()) throw nb::buffer_error("a meta tensor has no memory to share");
  return tensor.is_cuda() ? std::pair(kDlpackCuda, int{tensor.device().index()})
                          : std::pair(kDlpackCpu, 0);
}

Tensor from_dlpack(nb::handle source) {
  if (!nb::hasattr(source, "__dlpack__"))
    throw Error("from_dlpack: expected an object with __dlpack__");
  const nb::object place = source.attr("__dlpack_device__")();
  const auto kind = nb::cast<int>(nb::int_(place[0]));
  if (kind != kDlpackCpu && kind != kDlpackPinned && kind != kDlpackCuda) {
    throw Error("from_dlpack: expected memory on the CPU or on CUDA, got device type " +
                std::to_string(kind));
  }
  const Device device =
      kind == kDlpackCuda ? Device(kCUDA, nb::cast<DeviceIndex>(place[1])) : Device(kCPU);
  nb::object stream = nb::none();
  if (device.is_cuda()) {
    stream = nb::cast(
        std::max(reinterpret_cast<intptr_t>(cuda::Stream::current(device.index()).native()),
                 kDefaultStream));
  }
  const auto array =
      nb::cast<Array>(source.attr("__dlpack__")(nb::arg("stream") = stream), /*convert=*/false);
  // The array takes the interpreter's lock itself when it lets go.
  return from_blob(
      array.data(), {array.shape_ptr(), array.ndim()},
      IntArrayRef(array.stride_ptr(), array.ndim()), [array](void*) {},
      TensorOptions(tenon_dtype(array.dtype())).device(device));
}

nb::object to_dlpack(const Tensor& tensor, std::optional<intptr_t> stream) {
  const auto [kind, index] = dlpack_device(tensor);
  if (tensor.is_cuda() && stream != kNoStream) {
    const cuda::Stream ours = cuda::Stream::current(tensor.device().index());
    if (stream == kPerThreadStream) {
      ours.synchronize();
    } else {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the protocol passes a stream as an integer.
      void* native = reinterpret_cast<void*>(stream.value_or(kDefaultStream));
      const auto theirs = cuda::Stream::external(native, tensor.device().index());
      theirs.wait(ours);
      theirs.record(tensor);
    }
  }
  const std::vector<size_t> shape(tensor.sizes().begin(), tensor.sizes().end());
  return nb::cast(Array(tensor.data_ptr(), shape.size(), shape.data(), nb::cast(Tensor(tensor)),
                        tensor.strides().data(), dlpack_dtype(tensor.scalar_type()), kind, index));
}

}  // namespace tenon::python
