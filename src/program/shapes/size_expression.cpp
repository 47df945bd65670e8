#include "program/shapes/size_expression.h"

namespace tenon::program {

std::string size_name(std::string_view input, int64_t dim) {
  return fmt::format("{}.size({})", input, dim);
}

std::string stride_name(std::string_view input, int64_t dim) {
  return fmt::format("{}.stride({})", input, dim);
}

std::string offset_name(std::string_view input) {
  return fmt::format("{}.storage_offset()", input);
}

std::optional<Scalar> SizeExpression::evaluate(const Bindings& bindings) const {
  std::vector<Scalar> stack;
  for (const Step& step : steps_) {
    if (step.function != nullptr) {
      const size_t first = stack.size() - step.function->arity;
      stack[first] = (*step.function)(ArrayRef<Scalar>(stack).slice(first));
      stack.resize(first + 1);
    } else if (step.name.empty()) {
      stack.push_back(step.number);
    } else if (const auto found = bindings.find(step.name); found != bindings.end()) {
      stack.emplace_back(found->second);
    } else {
      return std::nullopt;
    }
  }
  return stack.back();
}

std::vector<std::string> SizeExpression::names() const {
  std::vector<std::string> found;
  for (const Step& step : steps_) {
    if (!step.name.empty() && std::ranges::find(found, step.name) == found.end())
      found.push_back(step.name);
  }
  return found;
}

}  // namespace tenon::program
