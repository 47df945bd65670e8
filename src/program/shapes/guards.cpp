#include "program/shapes/guards.h"

namespace tenon::program {
namespace {

constexpr const char* kRemedy = "export the model again with dynamic_shapes that allow it";

}  // namespace

void Guards::add_size(std::string name, int64_t fixed) {
  add_size(std::move(name), std::to_string(fixed));
}

void Guards::add_size(std::string name, const std::string& expression) {
  if (std::optional<SizeExpression> parsed = SizeExpression::parse(expression)) {
    size_names_.insert(name);
    sizes_.push_back({std::move(name), *std::move(parsed)});
  } else {
    unchecked_.push_back(name + " == " + expression);
  }
}

void Guards::add_range(const std::string& symbol, int64_t low, int64_t high) {
  // Tracing assumes a size of 2 or more, but PyTorch does not hold callers to that.
  ranges_[symbol] = {low == 2 ? 0 : low, high};
}

void Guards::add_condition(const std::string& python) {
  const auto is_size = [&](const std::string& name) { return size_names_.contains(name); };
  std::optional<SizeExpression> parsed = SizeExpression::parse(python);
  if (parsed && std::ranges::all_of(parsed->names(), is_size)) {
    conditions_.push_back({python, *std::move(parsed)});
  } else {
    unchecked_.push_back(python);
  }
}

// An input's size is a symbol times a whole number, plus another.
void Guards::solve(const Rule& size, const std::string& symbol, Bindings& bindings) const {
  const auto at = [&](int64_t value) {
    bindings[symbol] = value;
    return size.expression.evaluate(bindings).value_or(0).toLong();
  };
  const int64_t given = bindings.at(size.text);
  const int64_t offset = at(0);
  const int64_t step = at(1) - offset;
  if (step <= 0 || at(2) != offset + 2 * step) {
    bindings.erase(symbol);
    return;
  }
  const int64_t value = (given - offset) / step;
  TENON_CHECK(at(value) == given, "expected {} to be {} plus a multiple of {}, got {}; {}",
              size.text, offset, step, given, kRemedy);
  const auto found = ranges_.find(symbol);
  const Range range = found != ranges_.end() ? found->second : Range();
  TENON_CHECK(value >= range.low, "expected {} to be at least {}, got {}; {}", size.text,
              at(range.low), given, kRemedy);
  TENON_CHECK(value <= range.high, "expected {} to be at most {}, got {}; {}", size.text,
              at(range.high), given, kRemedy);
}

void Guards::check(Bindings sizes) const {
  std::map<std::string, std::string> sources;  // The size that decided each symbol.
  for (const Rule& size : sizes_) {
    const std::vector<std::string> symbols = size.expression.names();
    if (symbols.size() == 1 && !sizes.contains(symbols[0])) {
      solve(size, symbols[0], sizes);
      sources[symbols[0]] = size.text;
    }
  }
  for (const Rule& size : sizes_) {
    const std::optional<Scalar> expected = size.expression.evaluate(sizes);
    if (!expected || expected->toLong() == sizes.at(size.text)) continue;
    const std::vector<std::string> symbols = size.expression.names();
    fail("expected {} to be {}{}, got {}; {}", size.text, *expected,
         symbols.empty() ? "" : ", to go with " + sources[symbols[0]], sizes.at(size.text),
         kRemedy);
  }
  for (const Rule& condition : conditions_) {
    if (condition.expression.evaluate(sizes).value_or(true).toBool()) continue;
    std::string values;
    for (const std::string& name : condition.expression.names())
      values += fmt::format("{}{} is {}", values.empty() ? "" : " and ", name, sizes.at(name));
    fail("the model was exported for {}, but {}; {}", condition.text, values, kRemedy);
  }
}

}  // namespace tenon::program
