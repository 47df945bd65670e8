// Where a model comes from.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "program/traced_graph.h"

namespace tenon::program {

struct Source {
  std::string name;  ///< This is the file's path, or what messages call the bytes.
  std::optional<std::string_view> bytes = std::nullopt;
  const detail::TracedGraph* traced = nullptr;  ///< If this is set, there is no archive.
};

}  // namespace tenon::program
