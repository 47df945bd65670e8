#include "core/os/shared_library.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <fstream>

namespace tenon {
namespace {

// Once a read has failed, the stream stays failed and every later record is all zeros.
template <class Record>
Record read_record(std::ifstream& file, uint64_t table, uint64_t index) {
  Record record{};
  file.seekg(static_cast<std::streamoff>(table + index * sizeof(Record)));
  return file.read(reinterpret_cast<char*>(&record), sizeof(record)) ? record : Record{};
}

}  // namespace

LoadedLibrary load_shared_library(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY);
  return {.handle = handle, .error = handle == nullptr ? dlerror() : ""};
}

std::vector<std::string> needed_libraries(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = read_record<Elf64_Ehdr>(file, 0, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
    return {};
  std::vector<std::string> names;
  for (uint64_t number = 0; number < header.e_shnum; ++number) {
    const auto section = read_record<Elf64_Shdr>(file, header.e_shoff, number);
    if (section.sh_type != SHT_DYNAMIC) continue;
    const auto strings = read_record<Elf64_Shdr>(file, header.e_shoff, section.sh_link);
    for (uint64_t index = 0;; ++index) {
      const auto entry = read_record<Elf64_Dyn>(file, section.sh_offset, index);
      if (entry.d_tag == DT_NULL) return names;
      if (entry.d_tag != DT_NEEDED) continue;
      file.seekg(static_cast<std::streamoff>(strings.sh_offset + entry.d_un.d_val));
      std::getline(file, names.emplace_back(), '\0');
    }
  }
  return names;
}

void* find_symbol(const LoadedLibrary& library, const char* name) {
  return dlsym(library.handle, name);
}

void* find_loaded_symbol(const char* name) { return dlsym(RTLD_DEFAULT, name); }

std::string file_containing(const void* address) {
  Dl_info found{};
  return address != nullptr && dladdr(address, &found) != 0 ? found.dli_fname : "";
}

}  // namespace tenon
