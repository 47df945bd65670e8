#include "program/shapes/size_expression.h"

#include <charconv>
#include <utility>

namespace tenon::program {
namespace {

struct Infix {
  std::string_view sign;
  int precedence;
  std::string_view function;
};

constexpr int kNotPrecedence = 3, kSignPrecedence = 7;
// A sign comes before the shorter ones that it starts with.
constexpr Infix kInfixes[] = {{"or", 1, "or_"},      {"and", 2, "and_"},  {"==", 4, "eq"},
                              {"!=", 4, "ne"},       {"<=", 4, "le"},     {">=", 4, "ge"},
                              {"<", 4, "lt"},        {">", 4, "gt"},      {"+", 5, "add"},
                              {"-", 5, "sub"},       {"**", 8, "pow"},    {"*", 6, "mul"},
                              {"//", 6, "floordiv"}, {"/", 6, "truediv"}, {"%", 6, "mod"}};

const Arithmetic* function_called(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kSympy[] = {
      {"Add", "add"}, {"Mul", "mul"},       {"FloorDiv", "floordiv"},
      {"Mod", "mod"}, {"PythonMod", "mod"}, {"Min", "min"},
      {"Max", "max"}, {"Pow", "pow"},       {"Integer", "pos"}};
  for (const auto& [theirs, ours] : kSympy) {
    if (name == theirs) return find_arithmetic(ours);
  }
  const Arithmetic* function = find_qualified_arithmetic(name);
  return function != nullptr ? function : find_arithmetic(name);
}

bool is_word_part(char letter) {
  return std::isalnum(static_cast<uint8_t>(letter)) != 0 || letter == '_';
}

}  // namespace

class SizeParser {
 public:
  struct Unreadable {};

  explicit SizeParser(std::string_view text) : rest_(text) {}

  SizeExpression whole() {
    require(rest_.size() <= kLongest);
    expression(0);
    require(rest_.empty());
    return std::move(result_);
  }

 private:
  static constexpr int kDeepest = 200;
  static constexpr size_t kLongest = 1 << 14;

  static void require(bool holds) {
    if (!holds) throw Unreadable();
  }

  bool at(std::string_view sign) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.starts_with(sign);
  }

  bool take(std::string_view sign) {
    if (!at(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  std::string_view word() {
    at("");
    size_t length = 0;
    while (length < rest_.size() && (is_word_part(rest_[length]) || rest_[length] == '.')) ++length;
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  std::string_view up_to(char end) {
    const size_t length = rest_.find(end);
    require(length != std::string_view::npos);
    return std::exchange(rest_, rest_.substr(length + 1)).substr(0, length);
  }

  void emit(std::string_view function) { result_.steps_.push_back({find_arithmetic(function)}); }

  static Scalar number(std::string_view digits) {
    int64_t integer = 0;
    if (const auto [end, error] = std::from_chars(digits.begin(), digits.end(), integer);
        end == digits.end() && error == std::errc())
      return integer;
    double real = 0;
    require(std::from_chars(digits.begin(), digits.end(), real).ptr == digits.end());
    return real;
  }

  void expression(int least) {
    require(++depth_ < kDeepest);
    if (take("not ")) {
      expression(kNotPrecedence);
      emit("not");
    } else if (take("-")) {
      expression(kSignPrecedence);
      emit("neg");
    } else {
      atom();
    }
    for (;;) {
      const auto* infix =
          std::ranges::find_if(kInfixes, [&](const Infix& one) { return at(one.sign); });
      if (infix == std::end(kInfixes) || infix->precedence <= least) break;
      take(infix->sign);
      expression(infix->precedence - (infix->function == "pow" ? 1 : 0));
      emit(infix->function);
    }
    --depth_;
  }

  void atom() {
    if (take("(")) {
      expression(0);
      return require(take(")"));
    }
    if (take("Symbol('")) {
      result_.steps_.push_back({.name = std::string(up_to('\''))});
      up_to(')');
      return;
    }
    if (at("L[")) return input();
    const std::string_view name = word();
    require(!name.empty());
    if (name[0] >= '0' && name[0] <= '9') return result_.steps_.push_back({.number = number(name)});
    if (take("(")) return call(name);
    result_.steps_.push_back({.name = std::string(name)});
  }

  // L['batch']['ids'].size()[0] is a size of the input batch_ids.
  void input() {
    take("L");
    std::string name;
    while (take("[")) {
      const std::string_view key = up_to(']');
      if (!name.empty()) name += '_';
      for (const char letter : key) {
        if (letter != '\'')
          name += is_word_part(letter) ? static_cast<char>(std::tolower(letter)) : '_';
      }
    }
    if (take(".size()[")) name = size_name(name, number(up_to(']')).toLong());
    result_.steps_.push_back({.name = name});
  }

  void call(std::string_view name) {
    const Arithmetic* function = function_called(name);
    require(function != nullptr);
    size_t count = 0;
    do {
      expression(0);
      // Sums, products and extrema take any number of operands.
      if (++count >= 2 && function->arity == 2) result_.steps_.push_back({function});
    } while (take(","));
    require(take(")") && (function->arity == 2 ? count >= 2 : count == function->arity));
    if (function->arity != 2) result_.steps_.push_back({function});
  }

  std::string_view rest_;
  SizeExpression result_;
  int depth_ = 0;
};

std::string size_name(std::string_view input, int64_t dim) {
  return fmt::format("{}.size({})", input, dim);
}

std::optional<SizeExpression> SizeExpression::parse(std::string_view text) try {
  return SizeParser(text).whole();
} catch (const SizeParser::Unreadable&) {
  return std::nullopt;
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
