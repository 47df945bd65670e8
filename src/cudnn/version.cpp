#include "cudnn/version.h"

#include <cudnn.h>

#include <filesystem>

#include "core/check.h"
#include "core/os/shared_library.h"

static_assert(CUDNN_MAJOR == 9, "Tenon needs the headers of cuDNN 9");

namespace tenon::cudnn {
namespace {

std::filesystem::path loaded_path() {
  return file_containing(reinterpret_cast<void*>(&cudnnGetVersion));
}

std::string version_of(size_t release) {
  const size_t major_unit = release < 90000 ? 1000 : 10000;
  return fmt::format("{}.{}.{}", release / major_unit, release % major_unit / 100, release % 100);
}

}  // namespace

size_t loaded_release() { return cudnnGetVersion(); }

std::string loaded_version() { return version_of(loaded_release()); }

void check_loaded_library(size_t release) {
  TENON_CHECK(release / 10000 == CUDNN_MAJOR && release % 10000 / 100 >= CUDNN_MINOR,
              "Tenon was built for cuDNN {}.{} ({}) or a later {}.x, but {} is {}", CUDNN_MAJOR,
              CUDNN_MINOR, TENON_CUDNN_BUILT_WITH, CUDNN_MAJOR, loaded_path().string(),
              version_of(release));
  if (TENON_CUDNN_IS_STATIC) return;
  // cuDNN ends the process if it cannot find one of its sub-libraries, so they are loaded here
  // first, from the places where it would look.
  for (const char* part : {"graph", "ops", "adv"}) {
    const std::string name = fmt::format("libcudnn_{}.so.{}", part, CUDNN_MAJOR);
    LoadedLibrary library = load_shared_library(loaded_path().replace_filename(name));
    if (library.handle == nullptr) library = load_shared_library(name);
    TENON_CHECK(library.handle != nullptr, "{} needs {}, which cannot be loaded: {}",
                loaded_path().string(), name, library.error);
  }
}

bool has_attention(const AttentionCase& wanted, size_t release) {
  // Before 9.10.2, masks needed a finite stand-in for -inf, and two releases gave wrong results.
  if (release < 91002 || wanted.architecture < 80) return false;
  const int generation = wanted.architecture / 10;
  if (wanted.dropout && generation >= 10) return false;
  if (!wanted.backward) return wanted.head_size <= 256;
  // Up to 9.15.0, the backward pass needs a padding mask unless the keys fill whole tiles.
  if (release <= 91500 && wanted.keys % 128 != 0) return false;
  return wanted.head_size <= (generation == 9 && release >= 91300 ? 256 : 128);
}

bool has_convolution(const ConvGeometry& geometry, size_t release) {
  // Releases 9.8 to 9.14 give wrong results for some 16-bit NCDHW convolutions whose filter is
  // larger than 1x1x1.
  const bool affected = geometry.w.size() == 5 && !geometry.channels_last &&
                        is_16_bit_float(geometry.dtype) &&
                        product(IntArrayRef(geometry.w).slice(2)) > 1;
  return !affected || release < 90800 || release >= 91500;
}

bool has_persistent_rnn(int architecture, int multiprocessors) {
  // These are the GPUs on which ATen uses them. They have failed on the A30 and the A40.
  if (architecture < 80) return architecture == 70 || architecture == 72;
  return architecture != 86 && multiprocessors >= 98;
}

bool has_described_devices() { return loaded_release() >= 91100; }

}  // namespace tenon::cudnn
