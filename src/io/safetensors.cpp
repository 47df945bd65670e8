// Reading and writing safetensors. A file has the header's length in 8 bytes, the header in JSON,
// and then the tensors' little-endian bytes with no gap between them.
#include <tenon/functions.h>
#include <tenon/safetensors.h>

#include <bit>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/git_lfs.h"
#include "core/json_limits.h"
#include "core/os/atomic_file.h"
#include "native/dispatch/entry.h"

namespace tenon {
namespace {

static_assert(std::endian::native == std::endian::little);

using Json = nlohmann::json;

constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // This is the reference library's limit.
constexpr detail::JsonLimits kLimits{.depth = 32, .items = 4096, .shape_key = "shape"};
constexpr std::string_view kMetadata = "__metadata__";

struct Entry {
  std::string name;
  native::TensorSpec spec;
  int64_t begin, end;
};

Shape read_integers(const Json& fields, const char* key) {
  const auto list = fields.find(key);
  TENON_CHECK(list != fields.end() && list->is_array(), "expected a list for \"{}\"", key);
  Shape values;
  for (const Json& item : *list) {
    TENON_CHECK(item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX,
                "expected integers from 0 to 2^63 - 1 in \"{}\"", key);
    values.push_back(item.get<int64_t>());
  }
  return values;
}

Entry read_entry(const std::string& name, const Json& fields) try {
  TENON_CHECK(fields.contains("dtype") && fields["dtype"].is_string(),
              "expected a string for \"dtype\"");
  const auto dtype = fields["dtype"].get<std::string>();
  const std::optional<ScalarType> known =
      find_dtype([&](const DtypeInfo& row) { return dtype == row.names.safetensors; });
  TENON_CHECK(known && !dtype.empty(), "Tenon has no dtype {}", dtype);
  const Shape shape = read_integers(fields, "shape");
  const Shape offsets = read_integers(fields, "data_offsets");
  const int64_t bytes = storage_bytes(shape, dense_strides(shape), 0, elementSize(*known));
  TENON_CHECK(offsets.size() == 2 && offsets[1] - offsets[0] == bytes,
              "expected data_offsets {} bytes apart for {} of shape {}, got {}", bytes, dtype,
              shape, offsets);
  return {name, {shape, *known}, offsets[0], offsets[1]};
} catch (const Error& error) {
  fail("tensor \"{}\": {}", name, error.what());
}

Json read_json(std::ifstream& file, uint64_t length) {
  std::string text(length, '\0');
  file.read(text.data(), static_cast<std::streamsize>(length));
  detail::check_json(text, kLimits);
  return Json::parse(text);
}

// Returns the entries in the order of their bytes, which must fill the rest of the file exactly.
std::vector<Entry> read_header(std::ifstream& file, uint64_t file_bytes) {
  uint64_t length = 0;
  TENON_CHECK(file.read(reinterpret_cast<char*>(&length), sizeof(length)),
              "it is too short to be a safetensors file");
  TENON_CHECK(length <= std::min(file_bytes - sizeof(length), kMaxHeaderBytes),
              "it is cut short, or is not a safetensors file: its header would be {} bytes, in a "
              "file of {} and with a limit of {}",
              length, file_bytes, kMaxHeaderBytes);
  const Json header = read_json(file, length);
  TENON_CHECK(header.is_object(), "expected the header to be a JSON object");

  std::vector<Entry> entries;
  for (const auto& [name, fields] : header.items()) {
    if (name != kMetadata) entries.push_back(read_entry(name, fields));
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  int64_t next = 0;
  for (const Entry& entry : entries) {
    TENON_CHECK(entry.begin == next, "tensor \"{}\" starts at byte {} of the data, {} at {}",
                entry.name, entry.begin,
                entry.begin > next ? "after a gap" : "inside another, which ends", next);
    next = entry.end;
  }
  const auto data_bytes = static_cast<int64_t>(file_bytes - sizeof(length) - length);
  TENON_CHECK(next == data_bytes, "it {}: the tensors take {} bytes, and {} follow the header",
              next > data_bytes ? "is cut short" : "has trailing bytes", next, data_bytes);
  return entries;
}

Tensor read_tensor(std::ifstream& file, const Entry& entry, Device device) {
  if (device.is_meta()) return native::allocate(entry.spec, device);
  const Tensor host = native::allocate(entry.spec, kCPU);
  auto* bytes = static_cast<char*>(host.data_ptr());
  TENON_CHECK(file.read(bytes, entry.end - entry.begin), "reading tensor \"{}\" failed",
              entry.name);
  // Any byte but 0 is true, and kernels count on that being 1.
  if (entry.spec.dtype == kBool)
    std::transform(bytes, bytes + host.numel(), bytes, [](char byte) { return byte != 0; });
  return host.to(device);
}

std::string header_for(const std::vector<const std::pair<const std::string, Tensor>*>& items) {
  Json header = Json::object();
  // Hugging Face's transformers library requires this entry of a checkpoint.
  header[std::string(kMetadata)] = {{"format", "pt"}};
  size_t offset = 0;
  for (const auto* item : items) {
    const Tensor& tensor = item->second;
    header[item->first] = {{"dtype", dtype_info(tensor.scalar_type()).names.safetensors},
                           {"shape", tensor.sizes().vec()},
                           {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
  }
  std::string text = header.dump();
  text.resize(round_up(static_cast<int64_t>(text.size()), 8), ' ');
  TENON_CHECK(text.size() <= kMaxHeaderBytes, "the header would be {} bytes, above the limit of {}",
              text.size(), kMaxHeaderBytes);
  return text;
}

using Tensors = std::map<std::string, Tensor>;

// Returns the open file and its size.
std::pair<std::ifstream, uint64_t> open_file(const std::filesystem::path& path) {
  std::error_code status;
  const uint64_t bytes = std::filesystem::file_size(path, status);
  TENON_CHECK(!status, "{}", status.message());
  std::ifstream file(path, std::ios::binary);
  TENON_CHECK(file, "{}", std::generic_category().message(errno));
  detail::check_not_lfs_pointer(path);
  return {std::move(file), bytes};
}

Tensors load_file(const std::filesystem::path& path, Device device) {
  auto [file, bytes] = open_file(path);
  Tensors tensors;
  for (const Entry& entry : read_header(file, bytes))
    tensors.emplace(entry.name, read_tensor(file, entry, device));
  return tensors;
}

// A shard's name only selects among the files in the index's folder. It never becomes part of a
// path, so it cannot lead outside that folder.
Tensors load_shards(const std::filesystem::path& index, Device device) {
  auto [file, bytes] = open_file(index);
  TENON_CHECK(bytes <= kMaxHeaderBytes, "the index has {} bytes, above the limit of {}", bytes,
              kMaxHeaderBytes);
  const Json contents = read_json(file, bytes);
  TENON_CHECK(contents.contains("weight_map") && contents["weight_map"].is_object(),
              "expected an index with a \"weight_map\"");
  const Json& shard_of = contents["weight_map"];
  std::map<std::string, std::filesystem::path> present, shards;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::absolute(index).parent_path()))
    present.emplace(entry.path().filename(), entry.path());
  for (const Json& shard : shard_of) {
    const auto found = shard.is_string() ? present.find(shard.get<std::string>()) : present.end();
    TENON_CHECK(found != present.end(), "the shard {} is not in the index's folder", shard.dump());
    shards.insert(*found);
  }
  Tensors tensors;
  for (const auto& [shard, path] : shards) try {
      for (auto& [name, tensor] : load_file(path, device)) {
        if (shard_of.value(name, shard) == shard) tensors.emplace(name, std::move(tensor));
      }
    } catch (const OutOfMemoryError&) {
      throw;
    } catch (const std::exception& error) {
      fail("the shard {}: {}", shard, error.what());
    }
  for (const auto& [name, shard] : shard_of.items())
    TENON_CHECK(tensors.contains(name), "the shard {} lacks the tensor \"{}\"", shard.dump(), name);
  return tensors;
}

}  // namespace

std::map<std::string, Tensor> load_safetensors(const std::string& path, Device device) try {
  native::resolve(device);
  return path.ends_with(".json") ? load_shards(path, device) : load_file(path, device);
} catch (const Json::exception& error) {
  fail("load_safetensors: {}: the header is not valid JSON: {}", path, error.what());
} catch (const std::filesystem::filesystem_error& error) {
  fail("load_safetensors: {}: {}", path, error.what());
} catch (...) {
  native::rethrow_from(("load_safetensors: " + path).c_str());
}

void save_safetensors(const std::string& path, const std::map<std::string, Tensor>& tensors) try {
  std::vector<const std::pair<const std::string, Tensor>*> items;
  for (const auto& item : tensors) {
    TENON_CHECK(item.first != kMetadata, "the name {} is reserved", kMetadata);
    TENON_CHECK(item.second.defined() && !item.second.is_meta(),
                "expected elements in tensor \"{}\", got an undefined or meta one", item.first);
    TENON_CHECK(*dtype_info(item.second.scalar_type()).names.safetensors != 0,
                "safetensors has no {}; save view_as_real() of tensor \"{}\" instead",
                item.second.scalar_type(), item.first);
    items.push_back(&item);
  }
  // The widest dtypes go first, which leaves every tensor aligned for readers that map the file.
  std::stable_sort(items.begin(), items.end(), [](const auto* a, const auto* b) {
    return a->second.itemsize() > b->second.itemsize();
  });
  const std::string header = header_for(items);
  const uint64_t length = header.size();
  AtomicFile file(path);
  file.write({reinterpret_cast<const char*>(&length), sizeof(length)});
  file.write(header);
  for (const auto* item : items) {
    const Tensor dense = item->second.resolve_conj().contiguous().cpu();
    file.write({static_cast<const char*>(dense.data_ptr()), dense.nbytes()});
  }
  file.commit(/*durable=*/true);
} catch (const Json::exception& error) {
  fail("save_safetensors: expected names in UTF-8: {}", error.what());
} catch (...) {
  native::rethrow_from("save_safetensors");
}

}  // namespace tenon
