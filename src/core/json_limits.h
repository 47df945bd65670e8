// Refusing a JSON text that is past a limit, before its tree is built in memory.
#pragma once

#include <tenon/export.h>

#include <string_view>

namespace tenon::detail {

struct JsonLimits {
  size_t depth;
  size_t items;                ///< One list may have this many items.
  std::string_view shape_key;  ///< A list under this key has at most kMaxRank items.
};

/// Throws if the text is past a limit. It stops silently at a syntax error, which it leaves to the
/// parse that follows.
TENON_API void check_json(std::string_view text, const JsonLimits& limits);

}  // namespace tenon::detail
