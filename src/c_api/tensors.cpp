// The C API's tensors, operators and files.
#include <tenon/tenon.h>

#include "c_api/boundary.h"
#include "c_api/dlpack_arrays.h"

using namespace tenon;
using namespace tenon::c_api;

const char* tenon_version() { return TENON_VERSION_TEXT; }

tenon_status tenon_tensor_from_bytes(const void* data, size_t bytes, const char* dtype,
                                     const int64_t* sizes, size_t rank, tenon_tensor** result) {
  return create(result, [&] {
    const Tensor plan = empty(given(sizes, rank, "sizes"), device(kMeta).dtype(dtype_named(dtype)));
    TENON_CHECK(bytes == plan.nbytes(), "expected {} bytes for {} of shape {}, got {}",
                plan.nbytes(), plan.dtype(), plan.sizes(), bytes);
    Tensor tensor = empty(plan.sizes(), plan.scalar_type());
    const ArrayRef<char> source = given(static_cast<const char*>(data), bytes, "data");
    std::ranges::copy(source, static_cast<char*>(tensor.data_ptr()));
    // Kernels count on true being 1.
    if (tensor.scalar_type() == kBool) tensor.view(kByte).clamp_max_(1);
    return tensor;
  });
}

tenon_status tenon_tensor_to_bytes(const tenon_tensor* tensor, void* data, size_t bytes) {
  return guarded([&] {
    const Tensor& source = given(tensor, "a tensor")->tensor;
    TENON_CHECK(bytes == source.nbytes(), "expected room for {} bytes, got {}", source.nbytes(),
                bytes);
    if (bytes == 0) return;
    const Tensor dense = source.resolve_conj().contiguous().cpu();
    std::copy_n(static_cast<const char*>(dense.data_ptr()), bytes,
                static_cast<char*>(given(data, "a place for the data")));
  });
}

tenon_status tenon_tensor_from_dlpack(DLManagedTensorVersioned* source, tenon_tensor** result) {
  return guarded([&] {
    given(result, "a place for the result");
    auto* managed = reinterpret_cast<dlpack::Versioned*>(given(source, "a DLPack tensor"));
    const bool read_only = dlpack::is_read_only(*managed);
    const dlpack::Array& array = managed->array;
    const Device device = dlpack::device_of(array.device_kind, array.device_index);
    auto handle = std::make_unique<tenon_tensor>();  // Nothing may fail once the tensor exists.
    handle->tensor =
        dlpack::view_of(array, device, read_only, dlpack::call_deleter<dlpack::Versioned>, managed);
    *result = handle.release();
  });
}

tenon_status tenon_tensor_to_dlpack(const tenon_tensor* tensor, DLManagedTensorVersioned** result) {
  return guarded([&] {
    given(result, "a place for the result");
    const Tensor& source = given(tensor, "a tensor")->tensor;
    TENON_CHECK(!source.is_meta(), "a meta tensor has no memory to share");
    uint64_t flags = 0;
    if (source.is_read_only()) flags = dlpack::kReadOnly;
    if (source.is_conj()) flags = dlpack::kCopied;
    *result = reinterpret_cast<DLManagedTensorVersioned*>(
        dlpack::exported<dlpack::Versioned>(source.resolve_conj(), flags));
  });
}

tenon_status tenon_tensor_describe(const tenon_tensor* tensor, tenon_description* result) {
  return guarded([&] {
    const Tensor& source = given(tensor, "a tensor")->tensor;
    *given(result, "a place for the result") = {nullptr,
                                                dtype_name(source.scalar_type()),
                                                source.sizes().size(),
                                                source.sizes().data(),
                                                source.strides().data(),
                                                source.is_cuda() ? source.device().index() : -1};
  });
}

tenon_status tenon_tensor_share(const tenon_tensor* tensor, tenon_tensor** result) {
  return create(result, [&] { return given(tensor, "a tensor")->tensor; });
}

void tenon_tensor_free(tenon_tensor* tensor) { delete tensor; }

tenon_status tenon_call(const char* name, const tenon_value* arguments, size_t count,
                        tenon_value* result) {
  return guarded([&] {
    given(result, "a place for the result");
    std::vector<Value> positional;
    Keywords keywords;
    for (const tenon_value& argument : given(arguments, count, "arguments")) {
      if (argument.name != nullptr) {
        keywords.emplace_back(argument.name, from_c(argument));
      } else {
        positional.push_back(from_c(argument));
      }
    }
    const Value::List results = call(given(name, "an operator's name"), positional, keywords);
    *result = results.size() > 1 ? to_c(results) : to_c(results.empty() ? Value() : results[0]);
  });
}

tenon_status tenon_load_library(const char* path) {
  return guarded([&] { load_library(given(path, "a path")); });
}

tenon_status tenon_set_num_threads(int32_t count) {
  return guarded([&] { set_num_threads(count); });
}

tenon_status tenon_manual_seed(uint64_t seed) {
  return guarded([&] { manual_seed(seed); });
}

tenon_status tenon_load_safetensors(const char* path, const char* device, tenon_value* result) {
  return guarded([&] {
    given(result, "a place for the result");
    Value::List tensors;
    std::vector<std::string> names;
    for (const auto& [name, tensor] :
         load_safetensors(given(path, "a path"), Device(given(device, "a device")))) {
      names.push_back(name);
      tensors.emplace_back(tensor);
    }
    *result = to_c(tensors, names);
  });
}

tenon_status tenon_save_safetensors(const char* path, const tenon_value* tensors, size_t count) {
  return guarded([&] {
    std::map<std::string, Tensor> named;
    for (const tenon_value& item : given(tensors, count, "tensors")) {
      const char* name = given(item.name, "a name for each tensor");
      TENON_CHECK(named.emplace(name, from_c(item).toTensor()).second,
                  "the name {} was given twice", name);
    }
    save_safetensors(given(path, "a path"), named);
  });
}
