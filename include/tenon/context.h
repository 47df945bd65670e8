// Process-wide switches, and what this build of the library can do.
#pragma once

#include <tenon/export.h>

#include <string>
#include <vector>

namespace tenon {

/// Holds the process-wide switches, which have PyTorch's names and defaults.
class TENON_API Context {
 public:
  /// Whether operators such as conv2d may use cuDNN. It is on by default.
  bool userEnabledCuDNN() const;
  void setUserEnabledCuDNN(bool enabled);

  /// Whether CPU operators may use oneDNN. It is on by default.
  bool userEnabledMkldnn() const;
  void setUserEnabledMkldnn(bool enabled);

  /// Whether the first convolution of each shape times cuDNN's engines instead of trusting its
  /// heuristics. It is off by default.
  bool benchmarkCuDNN() const;
  void setBenchmarkCuDNN(bool enabled);

  /// Whether cuDNN may use only engines that give the same bits on every run. It is off by default.
  bool deterministicCuDNN() const;
  void setDeterministicCuDNN(bool enabled);

  /// Whether cuDNN may compute float32 convolutions and recurrent layers in TF32. It is on by
  /// default.
  bool allowTF32CuDNN() const;
  void setAllowTF32CuDNN(bool allowed);

  /// Whether cuBLASLt may compute float32 matrix products in TF32. It is off by default.
  bool allowTF32CuBLAS() const;
  void setAllowTF32CuBLAS(bool allowed);

  /// Whether an operator throws if it could give other bits on another run. With `warn_only`, it
  /// prints a warning on the standard error stream instead. It is off by default.
  bool deterministicAlgorithms() const;
  bool deterministicAlgorithmsWarnOnly() const;
  void setDeterministicAlgorithms(bool enabled, bool warn_only = false);
};

TENON_API Context& globalContext();

/// Whether the library was built with CUDA. cuda::is_available() says whether there is a GPU too.
TENON_API bool hasCUDA();
/// Whether the library was built with cuDNN.
TENON_API bool hasCuDNN();
TENON_API bool hasCuSPARSELt();
TENON_API bool hasCuFFT();
TENON_API bool hasCuSOLVER();
/// These two say which back ends tenon::distributed has.
TENON_API bool hasMPI();
TENON_API bool hasNCCL();

/// Whether the library was built with oneDNN.
TENON_API bool hasMKLDNN();

/// Tenon keeps freed CPU blocks of 64 KiB or more for reuse, which saves the page faults of fresh
/// memory. This struct describes that cache.
struct HostCacheInfo {
  size_t bytes;  ///< The cache holds this many bytes now.
  size_t limit;  ///< Beyond this size, at first 1 GiB, the oldest blocks are freed.
};
TENON_API HostCacheInfo host_cache_info();
TENON_API void set_host_cache_limit(size_t bytes);
/// Returns every cached block to the system.
TENON_API void empty_host_cache();

/// Returns the number of threads that CPU operators use, in oneDNN and BLAS too. The default is
/// OMP_NUM_THREADS, or else the cores that the process's affinity and its container's CPU quota
/// allow.
TENON_API int get_num_threads();
/// Sets that number for the whole process. Throws unless it is positive.
TENON_API void set_num_threads(int count);

/// Describes this build, as `tenon info` does. The versions of cuDNN and oneDNN are those of the
/// loaded libraries. A version is empty if Tenon was built without that library.
struct BuildInfo {
  std::string version;
  std::string variant;     ///< It is "cpu", "cuda" or "cudnn".
  std::string cpu_target;  ///< The CPU kernels use this instruction set on this machine.
  std::string cuda_version;
  std::string cudnn_version;
  std::vector<std::string> gpus;
  std::string onednn_version = {};
};

TENON_API BuildInfo build_info();

/// Describes a vendor's library, both as the build found it and as this process has loaded it.
struct LibraryInfo {
  std::string name;  ///< It is the vendor's name for the library, such as "CUDA" or "oneDNN".
  std::string built_version, built_path;
  std::string loaded_version;  ///< It is empty if a library that loads at its first use is missing.
  std::string loaded_path;     ///< It is empty if the library is linked statically.
};

/// Returns the vendors' libraries that this build uses.
TENON_API std::vector<LibraryInfo> libraries();

}  // namespace tenon
