// The C API's CUDA streams.
#include <tenon/cuda.h>

#include <limits>
#include <utility>

#include "c_api/boundary.h"

using namespace tenon;
using namespace tenon::c_api;

struct tenon_stream {
  cuda::Stream stream;
};

namespace {

const cuda::Stream& stream_of(const tenon_stream* handle) {
  return given(handle, "a stream")->stream;
}

DeviceIndex index_of(int32_t gpu) {
  TENON_CHECK(gpu >= -1 && gpu <= std::numeric_limits<DeviceIndex>::max(),
              "expected the index of a GPU, or -1, got {}", gpu);
  return static_cast<DeviceIndex>(gpu);
}

}  // namespace

int32_t tenon_gpu_count() {
  int32_t count = 0;
  guarded([&] { count = cuda::device_count(); });
  return count;
}

tenon_status tenon_stream_create(int32_t gpu, tenon_stream** result) {
  return create(result, [&] { return cuda::Stream(index_of(gpu)); });
}

tenon_status tenon_stream_wrap(void* native, int32_t gpu, tenon_stream** result) {
  return create(result, [&] { return cuda::Stream::external(native, index_of(gpu)); });
}

tenon_status tenon_stream_native(const tenon_stream* stream, void** result) {
  return guarded([&] { *given(result, "a place for the result") = stream_of(stream).native(); });
}

tenon_status tenon_stream_use(const tenon_stream* stream) {
  return guarded([&] {
    // It has no destructor, since CUDA may be gone by the time that a thread ends.
    static thread_local cuda::StreamGuard* guard = nullptr;
    delete std::exchange(guard, nullptr);
    if (stream != nullptr) guard = new cuda::StreamGuard(stream->stream);
  });
}

tenon_status tenon_stream_wait(const tenon_stream* stream, const tenon_stream* other) {
  return guarded([&] { stream_of(stream).wait(stream_of(other)); });
}

tenon_status tenon_stream_synchronize(const tenon_stream* stream) {
  return guarded([&] { stream_of(stream).synchronize(); });
}

void tenon_stream_free(tenon_stream* stream) { delete stream; }
