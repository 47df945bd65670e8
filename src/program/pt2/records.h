// The small records of the file's JSON. What is malformed throws Json::exception or an Error.
#pragma once

#include <nlohmann/json.hpp>

#include "program/ir/graph.h"

namespace tenon::program {

using Json = nlohmann::json;

/// An object with one key, which says what its value is.
struct Union {
  explicit Union(const Json& object);

  const std::string& key;
  const Json& value;
};

/// Throws for a dtype that Tenon lacks.
ScalarType dtype_of(const Json& code);

/// A size, a stride or an offset; its value at export if it is symbolic, and -1 if it had none.
int64_t example_of(const Json& size);

/// From a tensor's metadata.
Variable variable_of(std::string name, const Json& metadata);

/// The value of a union key such as "as_int", if that names a literal.
std::optional<Value> literal_of(std::string_view key, const Json& value);

}  // namespace tenon::program
