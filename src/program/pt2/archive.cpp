#include "program/pt2/archive.h"

#include <tenon/functions.h>
#include <zip.h>

#include <filesystem>
#include <fstream>

#include "core/check.h"
#include "core/git_lfs.h"
#include "core/os/mapped_file.h"

namespace tenon::program {
namespace {

constexpr const char* kExport =
    "write it with torch.export.save(torch.export.export(model, example_inputs), path)";
constexpr const char* kTooOld =
    "it is from PyTorch 2.8 or earlier, whose weights are pickled; export the model again with "
    "PyTorch 2.9 or later";

constexpr uint64_t kChunk = 1 << 20;  // The checksum then reads from the cache.
constexpr uint64_t kLongestText = 128 << 20;
constexpr uint64_t kFreeUnpacking = 512 << 20, kGreatestRatio = 64;

// Returns the size of a source, which must be a regular file if it is one.
uint64_t size_in_bytes(const Source& source) {
  if (source.bytes) return source.bytes->size();
  std::error_code status;
  const bool regular = std::filesystem::is_regular_file(source.name, status);
  TENON_CHECK(regular, "{}", status ? status.message() : "it is not a regular file");
  return std::filesystem::file_size(source.name);
}

// The archive of a file takes over `stream`, whose position later shows where an entry lies.
zip* try_to_open(const Source& given, std::FILE*& stream, int& code) {
  if (!given.bytes) {
    stream = std::fopen(given.name.c_str(), "rbe");
    TENON_CHECK(stream != nullptr, "{}", std::generic_category().message(errno));
  }
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source =
      given.bytes ? zip_source_buffer_create(given.bytes->data(), given.bytes->size(), 0, &error)
                  : zip_source_filep_create(stream, 0, -1, &error);
  zip* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
  if (source == nullptr && stream != nullptr) std::fclose(stream);
  if (archive == nullptr) zip_source_free(source);
  code = zip_error_code_zip(&error);
  zip_error_fini(&error);
  return archive;
}

zip* open(const Source& source, std::FILE*& stream) {
  int code = ZIP_ER_NOZIP;
  // libzip would take an empty source for a new archive.
  zip* archive = size_in_bytes(source) > 0 ? try_to_open(source, stream, code) : nullptr;
  if (archive != nullptr) return archive;
  std::string start(2, '\0');
  if (source.bytes) {
    source.bytes->copy(start.data(), 2);
  } else {
    detail::check_not_lfs_pointer(source.name);
    std::ifstream(source.name, std::ios::binary).read(start.data(), 2);
  }
  TENON_CHECK(start[0] != '\x80', "it is a pickle, which Tenon never runs; {}", kExport);
  TENON_CHECK(code != ZIP_ER_NOZIP || start == "PK", "it is not a .pt2 archive; {}", kExport);
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause =
      code == ZIP_ER_NOZIP ? "its end is missing" : zip_error_strerror(&error);
  zip_error_fini(&error);
  fail("the archive is damaged ({}); copy or export it again", cause);
}

}  // namespace

Archive::Archive(const Source& source)
    : zip_(open(source, stream_), zip_discard),
      unpacked_limit_(kFreeUnpacking + kGreatestRatio * size_in_bytes(source)) {
  uint64_t room = unpacked_limit_;
  std::map<std::string, uint64_t> all;
  std::string root;
  for (int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
    const char* given = zip_get_name(zip_.get(), index, ZIP_FL_ENC_RAW);
    if (given == nullptr) continue;
    std::string name = given;
    std::ranges::replace(name, '\\', '/');  // Some Windows tools separate folders with backslashes.
    TENON_CHECK(size_of(index) <= room,
                "it unpacks to more than the limit of {} bytes for a file of its size; save it "
                "without compression",
                unpacked_limit_);
    room -= size_of(index);
    const std::filesystem::path entry(name);
    all.emplace(name, index);
    // The root folder has the name that the file had when it was saved.
    if (entry.filename() == "archive_format" || (root.empty() && entry.extension() == ".pkl"))
      root = entry.parent_path() / "";
  }
  for (const auto& [name, index] : all) {
    if (name.starts_with(root) && !name.ends_with('/'))
      entries_.emplace(name.substr(root.size()), index);
  }
  find_model();
}

uint64_t Archive::size_of(uint64_t index) const {
  zip_stat_t status;
  return zip_stat_index(zip_.get(), index, 0, &status) == 0 ? status.size : 0;
}

std::vector<std::string> Archive::names_under(std::string_view folder) const {
  std::vector<std::string> names;
  for (const auto& [name, index] : entries_) {
    if (name.starts_with(folder)) names.push_back(name.substr(folder.size()));
  }
  return names;
}

void Archive::find_model() {
  TENON_CHECK(!contains("constants.pkl"), "it is a TorchScript file; {}", kExport);
  TENON_CHECK(!contains("data.pkl"), "it is a pickle from torch.save, which Tenon never runs; {}",
              kExport);
  TENON_CHECK(!contains("serialized_exported_program.json"), kTooOld);
  std::vector<std::string> models = names_under("models/");
  std::erase_if(models, [](const std::string& name) {
    return !name.ends_with(".json") || name.starts_with("._");
  });
  TENON_CHECK(!models.empty() || names_under("data/aotinductor/").empty(),
              "it is an AOTInductor package, which holds compiled code and no graph; {}", kExport);
  TENON_CHECK(!models.empty(), "it is a zip file with no exported model; {}", kExport);
  TENON_CHECK(models.size() == 1 || contains("models/model.json"),
              "it holds {} models; save the one to run with torch.export.save", models.size());
  model_ = models.size() == 1 ? models[0].substr(0, models[0].rfind('.')) : "model";
  TENON_CHECK(!contains("data/weights/" + model_ + ".pt"), kTooOld);
  TENON_CHECK(!contains("byteorder") || text("byteorder") == "little",
              "its weights are big-endian; export it on a little-endian machine");
}

int64_t Archive::size_of(const std::string& name) const {
  return contains(name) ? static_cast<int64_t>(size_of(entries_.at(name))) : 0;
}

Tensor Archive::mapped(const std::string& name) const {
  constexpr int64_t kAlignment = 64;  // PyTorch aligns its entries so.
  zip_stat_t status;
  const bool is_stored = stream_ != nullptr && contains(name) &&
                         zip_stat_index(zip_.get(), entries_.at(name), 0, &status) == 0 &&
                         status.comp_method == ZIP_CM_STORE && status.size > 0;
  if (!is_stored) return bytes(name);
  // libzip has no call for an entry's place, but checking the entry leaves the stream at its end.
  const Tensor last_chunk = read(name, /*keeps=*/false);
  const int64_t size = size_of(name), offset = ftello(stream_) - size,
                rest = (size - 1) % kChunk + 1;
  if (offset < 0 || offset % kAlignment != 0) return bytes(name);
  // The check has a mapping of its own, so that its pages do not stay in the process's memory.
  const Tensor end = detail::map_file(stream_, offset + size - rest, rest);
  return end.equal(last_chunk.narrow(0, 0, rest)) ? detail::map_file(stream_, offset, size)
                                                  : bytes(name);
}

Tensor Archive::read(const std::string& name, bool keeps) const {
  const auto require = [&](bool holds, const char* cause) {
    TENON_CHECK(holds, "the archive is damaged ({}: {}); copy or export it again", name, cause);
  };
  require(contains(name), "it is missing");
  const uint64_t size = size_of(entries_.at(name));
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen_index(zip_.get(), entries_.at(name), 0), zip_fclose);
  require(file != nullptr, zip_strerror(zip_.get()));
  Tensor result = empty({static_cast<int64_t>(keeps ? size : std::min(size, kChunk))}, kByte);
  for (uint64_t done = 0; done < size;) {
    const int64_t count = zip_fread(file.get(), result.data_ptr<uint8_t>() + (keeps ? done : 0),
                                    std::min(kChunk, size - done));
    require(count > 0, count < 0 ? zip_file_strerror(file.get()) : "it ends early");
    done += count;
  }
  char more = 0;  // The checksum is compared at the end.
  const int64_t beyond = zip_fread(file.get(), &more, 1);
  require(beyond == 0, beyond < 0 ? zip_file_strerror(file.get()) : "it is longer than it says");
  return result;
}

std::string Archive::text(const std::string& name) const {
  TENON_CHECK(!contains(name) || size_of(entries_.at(name)) <= kLongestText,
              "{} is longer than the limit of {} bytes", name, kLongestText);
  const Tensor content = bytes(name);
  return {static_cast<const char*>(content.data_ptr()), content.nbytes()};
}

}  // namespace tenon::program
