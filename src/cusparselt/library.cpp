#include "cusparselt/library.h"

#include <memory>

#include "core/check.h"
#include "core/os/shared_library.h"
#include "cuda/stream.h"
#include "cusparselt/products.h"

namespace tenon::cusparselt {
namespace {

constexpr const char* kSoname = "libcusparseLt.so.0";

// The loader's own search comes first, so that a process that has PyTorch's copy keeps to that one.
const LoadedLibrary& library() {
  static const LoadedLibrary loaded = [] {
    const LoadedLibrary found = load_shared_library(kSoname);
    return found.handle != nullptr ? found : load_shared_library(TENON_CUSPARSELT_BUILT_WITH);
  }();
  return loaded;
}

int property(libraryPropertyType name) {
  const auto get = reinterpret_cast<decltype(&cusparseLtGetProperty)>(
      find_symbol(library(), "cusparseLtGetProperty"));
  int value = -1;
  if (get != nullptr) get(name, &value);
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
  TENON_CHECK(library().handle != nullptr, "cannot load cuSPARSELt ({}); put {} on LD_LIBRARY_PATH",
              library().error, kSoname);
  // Before release 1, each minor release may change the sizes of the descriptors.
  TENON_CHECK(property(MAJOR_VERSION) == CUSPARSELT_VER_MAJOR &&
                  property(MINOR_VERSION) == CUSPARSELT_VER_MINOR,
              "this Tenon was built for cuSPARSELt {}.{}, and has loaded {}; put the right one "
              "first on LD_LIBRARY_PATH",
              CUSPARSELT_VER_MAJOR, CUSPARSELT_VER_MINOR, version_and_path().first);
  void* const function = find_symbol(library(), name);
  TENON_CHECK(function != nullptr, "the loaded cuSPARSELt lacks {}", name);
  return function;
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
  if (library().handle == nullptr) return {};
  return {fmt::format("{}.{}.{}", property(MAJOR_VERSION), property(MINOR_VERSION),
                      property(PATCH_LEVEL)),
          file_containing(find_symbol(library(), "cusparseLtInit"))};
}

}  // namespace tenon::cusparselt
