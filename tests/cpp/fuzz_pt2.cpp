// Any bytes must either load and be planned, or throw tenon::Error. The archive's checksums would
// hide the graph from the fuzzer. An input that starts with a brace is therefore read as the
// graph's JSON, a NUL, and the weights' description.
#include <random>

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

namespace {

// Returns the start and the length of the first string, number or bracketed value from `place` on.
std::pair<size_t, size_t> span_from(const std::string& text, size_t place, char opening) {
  const size_t start = opening == '0' ? text.find_first_of("0123456789", place)
                                      : text.find(std::string(":") + opening, place);
  if (start == std::string::npos) return {0, 0};
  if (opening == '0') return {start, text.find_first_not_of("0123456789", start) - start};
  if (opening == '"') return {start + 1, text.find('"', start + 2) - start};
  size_t end = start + 1;
  for (int depth = 0; end < text.size() && (depth > 0 || end == start + 1); ++end)
    depth += text[end] == '{' || text[end] == '['   ? 1
             : text[end] == '}' || text[end] == ']' ? -1
                                                    : 0;
  return {start + 1, end - start - 1};
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(char* bytes, size_t size, size_t room);

// The JSON parser rejects most changes of single bytes, so this mostly swaps whole JSON values.
extern "C" size_t LLVMFuzzerCustomMutator(char* bytes, size_t size, size_t room, unsigned seed) {
  constexpr const char* kNumbers[] = {"0",  "1",  "2",  "3",  "5",          "8",
                                      "13", "-1", "-2", "65", "4294967296", "9223372036854775807"};
  std::mt19937 chance(seed);
  std::string text(bytes, size);
  if (!text.starts_with('{') || chance() % 5 == 0) return LLVMFuzzerMutate(bytes, size, room);
  const char kind = "00\"\"{["[chance() % 6];
  const auto [start, length] = span_from(text, chance() % size, kind);
  const auto [source, count] = span_from(text, chance() % size, kind);
  text.replace(start, length,
               kind == '0' ? kNumbers[chance() % std::size(kNumbers)] : text.substr(source, count));
  return text.copy(bytes, room);
}
