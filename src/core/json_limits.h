// Refusing a JSON text that is past a limit, before a parser spends time and memory on it.
#pragma once

#include <tenon/export.h>

#include <string_view>

namespace tenon::detail {

struct JsonLimits {
  size_t depth;
  size_t items;                ///< Of one list.
  std::string_view shape_key;  ///< A list under this key has at most kMaxRank items.
};

/// One pass over the bytes. Whether the text is JSON at all is left to the parser.
TENON_API void check_json(std::string_view text, const JsonLimits& limits);

}  // namespace tenon::detail
