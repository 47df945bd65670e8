// Fourier transforms through cuFFT.
#include "Config.h"
#include "core/check.h"
#include "native/engines/fft.h"

#if !TENON_CUFFT_ENABLED()

namespace tenon::native {

void transform_cuda(const Fft&) { throw_not_built(OptionalBackend::kCufft); }
std::pair<std::string, std::string> cufft_version_and_path() { return {}; }

}  // namespace tenon::native

#else

#include "core/backend.h"
#include "cufft/transforms.h"

namespace tenon::native {

void transform_cuda(const Fft& fft) {
  note_backend(Backend::kCufft);
  transform_by_last_dims(fft, cufft::kMostDims, cufft::transform);
}

std::pair<std::string, std::string> cufft_version_and_path() { return cufft::version_and_path(); }

}  // namespace tenon::native

#endif
