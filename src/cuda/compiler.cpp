#include "cuda/compiler.h"

#include <nvrtc.h>

#include <filesystem>
#include <memory>

#include "core/os/shared_library.h"
#include "cuda/disk_cache.h"

namespace tenon::cuda {
namespace {

void check(nvrtcResult status, const char* call) {
  TENON_CHECK(status == NVRTC_SUCCESS, "{} failed with {}", call, nvrtcGetErrorString(status));
}

struct Compiler {
  std::string version;
  std::vector<int> architectures;
};

const Compiler& compiler() {
  static const auto* const instance = [] {
    int major = 0;
    int minor = 0;
    int count = 0;
    check(nvrtcVersion(&major, &minor), "nvrtcVersion");
    check(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
    auto* found = new Compiler{fmt::format("{}.{}", major, minor), std::vector<int>(count)};
    check(nvrtcGetSupportedArchs(found->architectures.data()), "nvrtcGetSupportedArchs");
    // NVRTC loads its built-ins library by name and has no run path, so the copy in NVRTC's folder
    // must be loaded first.
    std::filesystem::path path = file_containing(reinterpret_cast<void*>(&nvrtcVersion));
    if (!path.empty())
      load_shared_library(path.replace_filename("libnvrtc-builtins.so." + found->version));
    return found;
  }();
  return *instance;
}

bool is_known(int architecture) {
  const std::vector<int>& known = compiler().architectures;
  return std::find(known.begin(), known.end(), architecture) != known.end();
}

std::vector<std::string> options_for(const KernelSource& source, int architecture) {
  TENON_CHECK(architecture >= 70,
              "Tenon's kernels need a GPU of sm_70 (Volta) or later, and this one is sm_{}; run on "
              "the cpu instead",
              architecture);
  int target = 0;
  for (const int known : compiler().architectures) {
    if (known <= architecture) target = std::max(target, known);
  }
  TENON_CHECK(target > 0, "NVRTC {} cannot compile for this GPU, sm_{}; use an older CUDA toolkit",
              compiler().version, architecture);
  // The suffix unlocks the instructions that only sm_90 has.
  const char* suffix = architecture == 90 && is_known(architecture) ? "a" : "";
  return {fmt::format("-arch={}_{}{}", is_known(architecture) ? "sm" : "compute", target, suffix),
          "-std=c++20", "-default-device", "--minimal",
          source.wide_index ? "-DTENON_WIDE_INDEX=1" : "-DTENON_WIDE_INDEX=0"};
}

std::string read_output(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t*),
                        nvrtcResult (*get)(nvrtcProgram, char*)) {
  size_t size = 0;
  check(get_size(program, &size), "reading NVRTC's output");
  std::string output(size, '\0');
  check(get(program, output.data()), "reading NVRTC's output");
  return output;
}

}  // namespace

std::string_view embedded_source(std::string_view kernel) {
  for (const EmbeddedKernel& embedded : embedded_kernels()) {
    if (embedded.name == kernel) return embedded.text;
  }
  fail_internally("no embedded source defines the kernel {}", kernel);
}

Image compile(const KernelSource& source, int architecture) {
  const std::vector<std::string> options = options_for(source, architecture);
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());

  const std::string text =
      source.text + "\nnamespace tenon::kernel {}\nusing namespace tenon::kernel;\n";
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, text.c_str(), "tenon.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  const auto destroy = [](nvrtcProgram* done) { nvrtcDestroyProgram(done); };
  const std::unique_ptr<nvrtcProgram, decltype(destroy)> owner(&program, destroy);
  check(nvrtcAddNameExpression(program, source.instance.c_str()), "nvrtcAddNameExpression");
  const nvrtcResult status =
      nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
  TENON_CHECK(status == NVRTC_SUCCESS, "compiling {} failed with {}:\n{}", source.instance,
              nvrtcGetErrorString(status),
              read_output(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  const char* entry = nullptr;
  check(nvrtcGetLoweredName(program, source.instance.c_str(), &entry), "nvrtcGetLoweredName");
  return {is_known(architecture) ? read_output(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                 : read_output(program, nvrtcGetPTXSize, nvrtcGetPTX),
          entry};
}

Image cached_image(const KernelSource& source, int architecture) {
  std::string key =
      fmt::format("Entry and code from NVRTC {}\n{}\n", compiler().version, source.instance);
  for (const std::string& option : options_for(source, architecture)) key += option + "\n";
  key += source.text;

  const DiskCache cache(DiskCache::default_folder());
  if (const std::optional<std::string> kept = cache.load(key)) {
    const size_t end = kept->find('\n');
    return {kept->substr(end + 1), kept->substr(0, end)};
  }
  Image image = compile(source, architecture);
  cache.store(key, image.entry + '\n' + image.code);
  return image;
}

}  // namespace tenon::cuda
