// Any bytes must either load and then survive a round trip, or throw tenon::Error.
#include <tenon/tenon.h>

#include "fuzz_file.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  const std::string_view given(bytes, size);
  const std::string path = fuzz_path() + (given.starts_with("{\"") ? ".json" : "");
  std::ofstream(path, std::ios::binary) << given;
  std::map<std::string, tenon::Tensor> tensors;
  try {
    tensors = tenon::load_safetensors(path);
  } catch (const tenon::Error&) {
    return 0;
  }
  tenon::save_safetensors(fuzz_path(), tensors);
  if (tenon::load_safetensors(fuzz_path()).size() != tensors.size()) std::abort();
  return 0;
}
