#include "core/json_limits.h"

#include <nlohmann/json.hpp>

#include "core/shape.h"

namespace tenon::detail {
namespace {

using Json = nlohmann::json;

// Receives the events of nlohmann's SAX parser, and keeps nothing but the open lists and objects.
class LimitChecker final : public Json::json_sax_t {
 public:
  explicit LimitChecker(const JsonLimits& limits) : limits_(limits) {}

  bool null() override { return count_value(); }
  bool boolean(bool) override { return count_value(); }
  bool number_integer(number_integer_t) override { return count_value(); }
  bool number_unsigned(number_unsigned_t) override { return count_value(); }
  bool number_float(number_float_t, const string_t&) override { return count_value(); }
  bool string(string_t&) override { return count_value(); }
  bool binary(binary_t&) override { return count_value(); }
  bool start_object(size_t) override { return open(/*is_list=*/false); }
  bool start_array(size_t) override { return open(/*is_list=*/true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    follows_shape_key_ = name == limits_.shape_key;
    return true;
  }

  // The caller's parse stops at the same place, and reports the error.
  bool parse_error(size_t, const std::string&, const Json::exception&) override { return false; }

 private:
  struct Level {
    bool is_list, is_shape;
    size_t items = 0;
  };

  bool count_value() {
    follows_shape_key_ = false;
    if (open_.empty() || !open_.back().is_list) return true;
    Level& list = open_.back();
    TENON_CHECK(++list.items <= limits_.items, "it has a list longer than the limit of {}",
                limits_.items);
    TENON_CHECK(!list.is_shape || list.items <= kMaxRank,
                "it has a tensor of more than {} dimensions", kMaxRank);
    return true;
  }

  bool open(bool is_list) {
    const Level level{.is_list = is_list, .is_shape = follows_shape_key_};
    count_value();
    TENON_CHECK(open_.size() < limits_.depth, "its JSON nests deeper than the limit of {}",
                limits_.depth);
    open_.push_back(level);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  const JsonLimits& limits_;
  std::vector<Level> open_;
  bool follows_shape_key_ = false;
};

// The lexer keeps two copies of each string, which for a hostile 100 MB take a second and several
// times that memory. No limit depends on a long string's text, so this empties those first.
std::string without_long_strings(std::string_view text) {
  constexpr size_t kLongest = 4096;
  std::string kept;
  size_t done = 0;
  for (size_t open = text.find('"'); open < text.size();) {
    size_t close = open + 1;
    while (close < text.size() && text[close] != '"') close += text[close] == '\\' ? 2 : 1;
    if (close - open > kLongest) {
      kept += text.substr(done, open + 1 - done);
      done = std::min(close, text.size());
    }
    open = text.find('"', close + 1);
  }
  return kept += text.substr(done);
}

}  // namespace

void check_json(std::string_view text, const JsonLimits& limits) {
  LimitChecker checker(limits);
  Json::sax_parse(without_long_strings(text), &checker);
}

}  // namespace tenon::detail
