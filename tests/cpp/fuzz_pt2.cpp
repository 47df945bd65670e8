// Any bytes load and are planned, or give a tenon::Error. Checksums would hide the graph from the
// fuzzer, so an input that starts with a brace is the graph, a NUL, and the weights' description.
#include "fuzz_file.h"
#include "model_file.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  const std::string given(bytes, size);
  if (given.starts_with('{')) {
    const size_t end = given.find('\0');
    std::map<std::string, std::string> entries{{"models/model.json", given.substr(0, end)}};
    if (end != std::string::npos)
      entries["data/weights/model_weights_config.json"] = given.substr(end + 1);
    for (int i = 0; i < 8; ++i)
      entries["data/weights/weight_" + std::to_string(i)].assign(2048, '\1');
    tenon::test::write_archive(fuzz_path(), entries);
  } else {
    std::ofstream(fuzz_path(), std::ios::binary) << given;
  }
  try {
    tenon::Program::load(fuzz_path(), {.dtype = size % 2 == 0 ? tenon::kBFloat16 : tenon::kFloat});
    // Folding for given sizes is part of running the model, which may rightly take any time.
    tenon::Program::inspect(fuzz_path(), {.disable = {"fold_constants"}});
  } catch (const tenon::Error&) {
  }
  return 0;
}
