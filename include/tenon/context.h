// Process-wide switches, and what this build of the library can do.
#pragma once

#include <tenon/export.h>

#include <string>
#include <vector>

namespace tenon {

/// The switches have PyTorch's names and defaults.
class TENON_API Context {
 public:
  /// Whether general operators may use cuDNN. On by default.
  bool userEnabledCuDNN() const;
  void setUserEnabledCuDNN(bool enabled);

  /// Whether CPU operators may use oneDNN. On.
  bool userEnabledMkldnn() const;
  void setUserEnabledMkldnn(bool enabled);

  /// Whether a new convolution times cuDNN's engines instead of trusting its heuristics. Off.
  bool benchmarkCuDNN() const;
  void setBenchmarkCuDNN(bool enabled);

  /// Whether cuDNN is kept to engines that give the same bits on every run. Off.
  bool deterministicCuDNN() const;
  void setDeterministicCuDNN(bool enabled);

  /// Whether cuDNN may compute float32 convolutions in TF32. On.
  bool allowTF32CuDNN() const;
  void setAllowTF32CuDNN(bool allowed);

  /// Whether cuBLASLt may compute float32 products in TF32. Off.
  bool allowTF32CuBLAS() const;
  void setAllowTF32CuBLAS(bool allowed);

  /// Whether an operator that may give other bits on another run throws, or with `warn_only`
  /// warns on the standard error stream. Off.
  bool deterministicAlgorithms() const;
  bool deterministicAlgorithmsWarnOnly() const;
  void setDeterministicAlgorithms(bool enabled, bool warn_only = false);
};

TENON_API Context& globalContext();

/// Whether the library was built with CUDA. cuda::is_available() says whether there is a GPU too.
TENON_API bool hasCUDA();
/// Whether the library was built with cuDNN.
TENON_API bool hasCuDNN();

/// Whether the library was built with oneDNN.
TENON_API bool hasMKLDNN();

/// Freed CPU blocks of 64 KiB or more wait for reuse, which saves faulting fresh pages in.
struct HostCacheInfo {
  size_t bytes;  ///< Waiting now.
  size_t limit;  ///< 1 GiB at first. Beyond it, the blocks that have waited longest are freed.
};
TENON_API HostCacheInfo host_cache_info();
TENON_API void set_host_cache_limit(size_t bytes);
TENON_API void empty_host_cache();

/// Threads that CPU operators use, oneDNN's and BLAS's too. The default is OMP_NUM_THREADS, or else
/// the cores that the process's affinity and its container's CPU quota allow.
TENON_API int get_num_threads();
TENON_API void set_num_threads(int count);

/// What `tenon info` prints. A version is empty when the library was built without that part.
struct BuildInfo {
  std::string version;
  std::string variant;     ///< "cpu", "cuda" or "cudnn".
  std::string cpu_target;  ///< The instruction set chosen on this machine.
  std::string cuda_version;
  std::string cudnn_version;  ///< Of the library that is loaded.
  std::vector<std::string> gpus;
  std::string onednn_version = {};  ///< Of the library that is loaded.
};

TENON_API BuildInfo build_info();

/// A vendor's library, as the build found it and as this process has it.
struct LibraryInfo {
  std::string name;  ///< "CUDA", "cuDNN" or "oneDNN".
  std::string built_version, built_path;
  std::string loaded_version;
  std::string loaded_path;  ///< Empty if it is linked statically.
};

/// Those that this build uses.
TENON_API std::vector<LibraryInfo> libraries();

}  // namespace tenon
