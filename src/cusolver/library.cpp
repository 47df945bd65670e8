#include "cusolver/library.h"

#include <memory>

#include "core/check.h"
#include "cuda/context.h"
#include "cuda/stream.h"
#include "cusolver/factorizations.h"

namespace tenon::cusolver {
namespace {

const DeferredLibrary& library() {
  static const DeferredLibrary loaded(
      "cuSOLVER", fmt::format("libcusolver.so.{}", CUSOLVER_VER_MAJOR), TENON_CUSOLVER_BUILT_WITH);
  return loaded;
}

struct Handle {
  Handle() { TENON_CUSOLVER(cusolverDnCreate, &native); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    const cuda::CleanupGuard guard(device);
    destroy(native);
  }

  cusolverDnHandle_t native = nullptr;
  DeviceIndex device = cuda::current_device();
  decltype(&cusolverDnDestroy) destroy = TENON_DEFERRED_FUNCTION(find_function, cusolverDnDestroy);
};

int property(libraryPropertyType name) {
  int value = 0;
  TENON_CUSOLVER(cusolverGetProperty, name, &value);
  return value;
}

}  // namespace

void* find_function(const char* name) { return library().function(name); }

void* find_routine(ScalarType dtype, const char* real, const char* complex) {
  const bool is_double = toRealValueType(dtype) == kDouble;
  const std::string name = isComplexType(dtype)
                               ? fmt::format("cusolverDn{}{}", is_double ? 'Z' : 'C', complex)
                               : fmt::format("cusolverDn{}{}", is_double ? 'D' : 'S', real);
  return find_function(name.c_str());
}

void check(cusolverStatus_t status, const char* call) {
  TENON_CHECK(status == CUSOLVER_STATUS_SUCCESS, "{} failed with cuSOLVER's status {}", call,
              static_cast<int>(status));
}

cusolverDnHandle_t handle() {
  thread_local std::array<std::unique_ptr<Handle>, cuda::kMaxDevices> handles;
  const DeviceIndex device = cuda::current_device();
  cuda::bind_context(device);
  std::unique_ptr<Handle>& own = handles[device];
  if (own == nullptr) own = std::make_unique<Handle>();
  TENON_CUSOLVER(cusolverDnSetStream, own->native, cuda::current_stream().native);
  return own->native;
}

std::pair<std::string, std::string> version_and_path() {
  if (!library().is_loaded()) return {};
  return {fmt::format("{}.{}.{}", property(MAJOR_VERSION), property(MINOR_VERSION),
                      property(PATCH_LEVEL)),
          file_containing(find_function("cusolverGetProperty"))};
}

}  // namespace tenon::cusolver
