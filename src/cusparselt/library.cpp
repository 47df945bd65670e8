#include "cusparselt/library.h"

#include <memory>

#include "core/check.h"
#include "cuda/stream.h"
#include "cusparselt/products.h"

namespace tenon::cusparselt {
namespace {

const DeferredLibrary& library() {
  static const DeferredLibrary loaded("cuSPARSELt", "libcusparseLt.so.0",
                                      TENON_CUSPARSELT_BUILT_WITH);
  return loaded;
}

int property(libraryPropertyType name) {
  int value = -1;
  reinterpret_cast<decltype(&cusparseLtGetProperty)>(library().function("cusparseLtGetProperty"))(
      name, &value);
  return value;
}

struct Handle {
  Handle() { TENON_CUSPARSELT(cusparseLtInit, &native); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { destroy(&native); }

  cusparseLtHandle_t native;
  decltype(&cusparseLtDestroy) destroy = TENON_CUSPARSELT_FUNCTION(cusparseLtDestroy);
};

}  // namespace

void* find_function(const char* name) {
  // Before release 1, each minor release may change the sizes of the descriptors.
  TENON_CHECK(property(MAJOR_VERSION) == CUSPARSELT_VER_MAJOR &&
                  property(MINOR_VERSION) == CUSPARSELT_VER_MINOR,
              "this Tenon was built for cuSPARSELt {}.{}, and has loaded {}; put the right one "
              "first on LD_LIBRARY_PATH",
              CUSPARSELT_VER_MAJOR, CUSPARSELT_VER_MINOR, version_and_path().first);
  return library().function(name);
}

void check(cusparseStatus_t status, const char* call) {
  TENON_CHECK(status == CUSPARSE_STATUS_SUCCESS, "{} failed: {}", call,
              TENON_CUSPARSELT_FUNCTION(cusparseLtGetErrorString)(status));
}

const cusparseLtHandle_t* handle() {
  thread_local std::array<std::unique_ptr<Handle>, cuda::kMaxDevices> handles;
  std::unique_ptr<Handle>& own = handles[cuda::current_device()];
  if (own == nullptr) own = std::make_unique<Handle>();
  return &own->native;
}

std::pair<std::string, std::string> version_and_path() {
  if (!library().is_loaded()) return {};
  return {fmt::format("{}.{}.{}", property(MAJOR_VERSION), property(MINOR_VERSION),
                      property(PATCH_LEVEL)),
          file_containing(library().function("cusparseLtInit"))};
}

}  // namespace tenon::cusparselt
