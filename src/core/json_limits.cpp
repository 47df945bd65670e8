#include "core/json_limits.h"

#include "core/shape.h"

namespace tenon::detail {

void check_json(std::string_view text, const JsonLimits& limits) {
  struct Level {
    bool is_list, is_shape;
    size_t items = 1;
  };
  std::vector<Level> open;
  std::string_view last_string;
  for (size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') {
      const size_t start = ++at;
      while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
      last_string = text.substr(start, at - start);
    } else if (byte == '[' || byte == '{') {
      TENON_CHECK(open.size() < limits.depth, "its JSON nests deeper than the limit of {}",
                  limits.depth);
      open.push_back(
          {byte == '[', !open.empty() && !open.back().is_list && last_string == limits.shape_key});
    } else if ((byte == ']' || byte == '}') && !open.empty()) {
      open.pop_back();
    } else if (byte == ',' && !open.empty() && open.back().is_list) {
      Level& list = open.back();
      TENON_CHECK(++list.items <= limits.items, "it has a list longer than the limit of {}",
                  limits.items);
      TENON_CHECK(!list.is_shape || list.items <= kMaxRank,
                  "it has a tensor of more than {} dimensions", kMaxRank);
    }
  }
}

}  // namespace tenon::detail
