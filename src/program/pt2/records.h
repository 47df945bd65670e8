// The small records of the file's JSON. A malformed one throws a Json::exception or an Error.
#pragma once

#include <nlohmann/json.hpp>

#include "program/ir/graph.h"
#include "program/pt2/archive.h"

namespace tenon::program {

using Json = nlohmann::json;

/// Parses an entry of the archive, within the limits that docs/servers.md lists.
Json read_json(const Archive& archive, const std::string& name);
/// Parses JSON that the file holds inside a string, within the same limits.
Json parse_json(const std::string& text);

/// Reads an object with one key, which says what its value is.
struct Union {
  explicit Union(const Json& object);

  const std::string& key;
  const Json& value;
};

/// Returns the name of the dtype with this code if Tenon lacks it, as in "complex64".
std::optional<std::string> missing_dtype(const Json& code);
/// Returns what Tenon lacks to hold a tensor with this metadata, as in "complex64 tensors".
std::optional<std::string> missing_tensor_kind(const Json& metadata);

/// Returns a size, a stride or an offset. A symbolic one gives its value at export, or -1 if it had
/// none.
int64_t example_of(const Json& size);
Shape examples_of(const Json& sizes);

/// Describes a tensor from its metadata. A dtype that Tenon lacks reads as float32, so that the
/// rest of the file can still be inspected.
Variable variable_of(std::string name, const Json& metadata);

/// Returns the value under a union key such as "as_int", if that key names a literal.
std::optional<Value> literal_of(std::string_view key, const Json& value);

}  // namespace tenon::program
