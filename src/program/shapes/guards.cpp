#include "program/shapes/guards.h"

namespace tenon::program {
namespace {

constexpr const char* kRemedy = "export the model again with dynamic_shapes that allow it";

}  // namespace

void Guards::add_size(std::string name, int64_t fixed) {
  add_size(std::move(name), std::to_string(fixed));
}

void Guards::add_size(std::string name, const std::string& expression) {
  const auto no_input = [](ArrayRef<PathKey>) { return std::optional<GuardedInput>(); };
  size_names_.insert(name);
  if (std::optional<SizeExpression> parsed = parse_size_expression(expression, no_input)) {
    sizes_.push_back({std::move(name), *std::move(parsed)});
  } else {
    unreadable_.push_back(name + " == " + expression);
  }
}

void Guards::add_range(const std::string& symbol, int64_t low, int64_t high) {
  // Tracing assumes a size of 2 or more, but PyTorch does not hold callers to that.
  ranges_[symbol] = {low == 2 ? 0 : low, high};
}

void Guards::add_condition(const std::string& python, InputFinder find_input) {
  const auto is_layout = [&](const std::string& name) { return layout_names_.contains(name); };
  const auto is_known = [&](const std::string& name) {
    return size_names_.contains(name) || is_layout(name);
  };
  std::optional<SizeExpression> parsed = parse_size_expression(python, find_input);
  if (!parsed || !std::ranges::all_of(parsed->names(), is_known))
    return unreadable_.push_back(python);
  reads_layouts_ |= std::ranges::any_of(parsed->names(), is_layout);
  conditions_.push_back({python, *std::move(parsed)});
}

// Binds the one unknown symbol of a size. Returns false unless the size is linear in it.
bool Guards::solve(const Rule& size, const std::string& symbol, Bindings& bindings) const {
  const auto at = [&](int64_t value) {
    bindings[symbol] = value;
    return size.expression.evaluate(bindings).value_or(0).toLong();
  };
  const int64_t given = bindings.at(size.text);
  const int64_t step = at(2) - at(1);
  const int64_t offset = at(1) - step;
  if (step <= 0 || at(3) != offset + 3 * step) {
    bindings.erase(symbol);
    return false;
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
  return true;
}

// Returns the size that decided each symbol. Sizes that are plain symbols go first.
std::map<std::string, std::string> Guards::bind_symbols(Bindings& bindings) const {
  std::map<std::string, std::string> sources;
  const auto try_size = [&](const Rule& size) {
    std::vector<std::string> unknown = size.expression.names();
    std::erase_if(unknown, [&](const std::string& name) { return bindings.contains(name); });
    if (unknown.size() == 1 && solve(size, unknown[0], bindings)) sources[unknown[0]] = size.text;
  };
  for (const Rule& size : sizes_) {
    if (size.expression.is_a_name()) try_size(size);
  }
  for (size_t known = SIZE_MAX; known != sources.size();) {
    known = sources.size();
    for (const Rule& size : sizes_) try_size(size);
  }
  return sources;
}

void Guards::check(Bindings values) const {
  std::map<std::string, std::string> sources = bind_symbols(values);
  for (const Rule& size : sizes_) {
    const std::optional<Scalar> expected = size.expression.evaluate(values);
    if (!expected)
      fail("cannot check {}, as no input's size gives each of its symbols; {}", size.text,
           "export the model again with a Dim for each dynamic size");
    if (expected->toLong() == values.at(size.text)) continue;
    const std::vector<std::string> symbols = size.expression.names();
    fail("expected {} to be {}{}, got {}; {}", size.text, *expected,
         symbols.empty() ? "" : ", to go with " + sources[symbols[0]], values.at(size.text),
         kRemedy);
  }
  for (const Rule& condition : conditions_) {
    if (condition.expression.evaluate(values).value_or(false).toBool()) continue;
    std::string given;
    for (const std::string& name : condition.expression.names())
      given += fmt::format("{}{} is {}", given.empty() ? "" : " and ", name, values.at(name));
    fail("the model was exported for {}, but {}; {}", condition.text, given, kRemedy);
  }
}

}  // namespace tenon::program
