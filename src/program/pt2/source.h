// Where a .pt2 archive comes from.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tenon::program {

struct Source {
  std::string name;  ///< This is the file's path, or what messages call the bytes.
  std::optional<std::string_view> bytes = std::nullopt;
};

}  // namespace tenon::program
