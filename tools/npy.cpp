#include "npy.h"

#include <fmt/format.h>
#include <tenon/tenon.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <regex>

namespace {

using tenon::ScalarType;
using tenon::Tensor;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kLongestHeader = 4096;

// NumPy names a dtype by a letter and its bytes, as in "f4". Returns an empty string if it has
// none.
std::string code_of(ScalarType dtype) {
  const std::string_view name = tenon::dtype_name(dtype);
  if (dtype == tenon::kBFloat16 || name.starts_with("float8")) return {};
  return fmt::format("{}{}", name[0], tenon::elementSize(dtype));
}

void check(bool holds, const std::string& cause) {
  if (!holds) throw tenon::Error(cause);
}

// The header is a Python dictionary with three keys.
std::string field_of(const std::string& header, const std::string& key, const char* pattern) {
  std::smatch found;
  check(std::regex_search(header, found, std::regex("['\"]" + key + "['\"] *: *" + pattern)),
        key == "descr" ? "it holds no plain numbers" : "its header has no valid " + key);
  return found[1];
}

std::string read_header(std::ifstream& file) {
  char start[8] = {};
  check(file.read(start, sizeof(start)) && std::string_view(start, kMagic.size()) == kMagic,
        "it is not a .npy file");
  uint32_t length = 0;
  file.read(reinterpret_cast<char*>(&length), start[kMagic.size()] == 1 ? 2 : 4);
  check(length <= kLongestHeader, "its header is too long for an array of numbers");
  std::string header(length, ' ');
  check(static_cast<bool>(file.read(header.data(), length)), "its header is cut short");
  return header;
}

ScalarType dtype_of(const std::string& code) {
  for (const ScalarType dtype : tenon::scalar_types()) {
    if (code_of(dtype) == code) return dtype;
  }
  throw tenon::Error("Tenon has no dtype for NumPy's " + code);
}

}  // namespace

Tensor load_npy(const std::string& path) try {
  std::ifstream file(path, std::ios::binary);
  check(file.is_open(), std::generic_category().message(errno));
  const std::string header = read_header(file);
  const std::string code = field_of(header, "descr", "['\"]([<>|=][biufc][0-9]+)['\"]");
  const bool is_fortran = field_of(header, "fortran_order", "(True|False)") == "True";
  const std::string listed =
      field_of(header, "shape", R"(\(((?: *[0-9]{1,18}L? *(?:,|(?=\))))*) *\))");
  std::vector<int64_t> sizes;
  const std::regex number("[0-9]+");
  for (std::sregex_iterator size(listed.begin(), listed.end(), number), end; size != end; ++size)
    sizes.push_back(std::stoll(size->str()));
  if (is_fortran) std::ranges::reverse(sizes);

  const ScalarType dtype = dtype_of(code.substr(1));
  const auto bytes =
      static_cast<int64_t>(tenon::empty(sizes, tenon::device(tenon::kMeta).dtype(dtype)).nbytes());
  check(bytes <= static_cast<int64_t>(std::filesystem::file_size(path)) - file.tellg(),
        "it is cut short");
  Tensor data = tenon::empty(bytes, tenon::kByte);
  check(static_cast<bool>(file.read(static_cast<char*>(data.data_ptr()), bytes)),
        "it is cut short");
  const auto part = static_cast<int64_t>(tenon::elementSize(tenon::toRealValueType(dtype)));
  if (code[0] == '>') data = data.view({bytes / part, part}).flip(1).reshape(bytes);
  if (dtype == tenon::kBool) data.clamp_max_(1);
  const Tensor array = data.view(dtype).view(sizes);
  return is_fortran ? array.numpy_T() : array;
} catch (const std::exception& error) {
  throw tenon::Error("cannot read " + path + ": " + error.what());
}

void save_npy(const std::string& path, const Tensor& tensor) {
  const ScalarType dtype =
      code_of(tensor.scalar_type()).empty() ? tenon::kFloat : tensor.scalar_type();
  const Tensor dense = tensor.to(tenon::kCPU, dtype).resolve_conj().contiguous();
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}", code_of(dtype),
                  fmt::join(dense.sizes(), ", "), dense.dim() == 1 ? "," : "");
  constexpr size_t kAlignment = 64, kPreamble = 10;
  header.resize((kPreamble + header.size()) / kAlignment * kAlignment + kAlignment - kPreamble,
                ' ');
  header.back() = '\n';
  const std::string temporary = fmt::format("{}.{}.tmp", path, getpid());
  std::ofstream file(temporary, std::ios::binary);
  file << kMagic << '\1' << '\0' << static_cast<char>(header.size() % 256)
       << static_cast<char>(header.size() / 256) << header;
  file.write(static_cast<const char*>(dense.data_ptr()), static_cast<int64_t>(dense.nbytes()));
  file.close();
  if (file && std::rename(temporary.c_str(), path.c_str()) == 0) return;
  const std::string cause = std::generic_category().message(errno);
  std::remove(temporary.c_str());
  throw tenon::Error("cannot write " + path + ": " + cause);
}
