// A precedence-climbing parser for the subset of Python, and of SymPy's srepr, that files hold.
#include <charconv>
#include <cmath>
#include <utility>

#include "program/shapes/size_expression.h"

namespace tenon::program {
namespace {

using Step = SizeExpression::Step;

// These are Python's, from the loosest to the tightest.
enum Precedence {
  kAny,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kPower,
};

struct Infix {
  std::string_view sign;
  Precedence precedence;
  std::string_view function;
};

// A sign comes before the shorter ones that it starts with.
constexpr Infix kInfixes[] = {
    {"or ", kOr, "or_"},        {"and ", kAnd, "and_"},    {"<<", kShift, "lshift"},
    {">>", kShift, "rshift"},   {"==", kComparison, "eq"}, {"!=", kComparison, "ne"},
    {"<=", kComparison, "le"},  {">=", kComparison, "ge"}, {"<", kComparison, "lt"},
    {">", kComparison, "gt"},   {"|", kBitOr, "or_"},      {"^", kBitXor, "xor"},
    {"&", kBitAnd, "and_"},     {"+", kSum, "add"},        {"-", kSum, "sub"},
    {"**", kPower, "pow"},      {"*", kProduct, "mul"},    {"//", kProduct, "floordiv"},
    {"/", kProduct, "truediv"}, {"%", kProduct, "mod"}};

const Arithmetic* function_called(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
      {"Add", "add"},
      {"Mul", "mul"},
      {"FloorDiv", "floordiv"},
      {"CleanDiv", "floordiv"},
      {"Mod", "mod"},
      {"PythonMod", "mod"},
      {"Min", "min"},
      {"Max", "max"},
      {"Pow", "pow"},
      {"PowByNatural", "pow"},
      {"FloatPow", "pow"},
      {"Rational", "truediv"},
      {"IntTrueDiv", "truediv"},
      {"FloatTrueDiv", "truediv"},
      {"Integer", "pos"},
      {"Identity", "pos"},
      {"Abs", "abs"},
      {"ToFloat", "float"},
      {"TruncToInt", "trunc"},
      {"RoundToInt", "round"},
      {"FloorToInt", "floor"},
      {"CeilToInt", "ceil"},
      {"ceiling", "ceil"},
      {"cast_symbool_to_symint_guardless", "int"}};
  for (const auto& [theirs, ours] : kOtherNames) {
    if (name == theirs) return find_arithmetic(ours);
  }
  const Arithmetic* function = find_qualified_arithmetic(name);
  return function != nullptr ? function : find_arithmetic(name);
}

std::optional<Scalar> constant_called(std::string_view name) {
  if (name == "True" || name == "False") return name == "True";
  if (name == "inf" || name == "math.inf") return HUGE_VAL;
  return name == "math.nan" ? std::optional<Scalar>(NAN) : std::nullopt;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_word_part(char letter) {
  return std::isalnum(static_cast<uint8_t>(letter)) != 0 || letter == '_' ||
         static_cast<uint8_t>(letter) > 127;
}

struct Unreadable {};

class Parser {
 public:
  Parser(std::string_view text, InputFinder find_input) : rest_(text), find_input_(find_input) {}

  SizeExpression whole() {
    require(rest_.size() <= kLongest);
    conditional();
    skip_spaces();
    require(rest_.empty());
    return SizeExpression(std::move(steps_));
  }

 private:
  static constexpr int kDeepest = 200;
  static constexpr size_t kLongest = 1 << 14;

  static void require(bool holds) {
    if (!holds) throw Unreadable();
  }

  void skip_spaces() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  }

  bool at(std::string_view sign) {
    skip_spaces();
    return rest_.starts_with(sign);
  }

  bool take(std::string_view sign) {
    if (!at(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  std::string_view take_first(size_t length) {
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  std::string_view word(bool with_dots) {
    skip_spaces();
    const auto continues = [&](char letter) {
      return is_word_part(letter) || (with_dots && letter == '.');
    };
    const size_t length = std::ranges::find_if_not(rest_, continues) - rest_.begin();
    require(length > 0);
    return take_first(length);
  }

  void skip_past(char end) {
    require(rest_.find(end) != std::string_view::npos);
    take_first(rest_.find(end) + 1);
  }

  Scalar number() {
    int64_t integer = 0;
    double real = 0;
    const auto as_integer = std::from_chars(rest_.begin(), rest_.end(), integer);
    const auto as_real = std::from_chars(rest_.begin(), rest_.end(), real);
    require(as_real.ec == std::errc());
    take_first(as_real.ptr - rest_.begin());
    return as_integer.ptr == as_real.ptr && as_integer.ec == std::errc() ? Scalar(integer) : real;
  }

  int64_t integer() {
    const Scalar value = number();
    require(!value.isFloatingPoint());
    return value.toLong();
  }

  std::string quoted() {
    require(at("'") || at("\""));
    const char quote = take_first(1)[0];
    std::string text;
    for (;;) {
      require(!rest_.empty());
      const char letter = take_first(1)[0];
      if (letter == quote) return text;
      require(letter != '\\' || rest_.find_first_of("\\'\"") == 0);
      text += letter == '\\' ? take_first(1)[0] : letter;
    }
  }

  void emit(std::string_view function) { steps_.push_back({find_arithmetic(function)}); }

  // Parses `a if condition else b`, whose condition must come first on the stack.
  void conditional() {
    require(++depth_ < kDeepest);
    const auto start = std::ssize(steps_);
    expression(kAny);
    if (take("if ")) {
      const auto condition = std::ssize(steps_);
      expression(kAny);
      std::rotate(steps_.begin() + start, steps_.begin() + condition, steps_.end());
      require(take("else "));
      conditional();
      emit("ite");
    }
    --depth_;
  }

  // Parses operators that bind tighter than `looser`.
  void expression(int looser) {
    require(++depth_ < kDeepest);
    if (take("not ")) {
      expression(kNot);
      emit("not");
    } else if (take("-")) {
      expression(kSign);
      emit("neg");
    } else {
      atom();
    }
    for (bool compared = false;;) {
      const auto* infix =
          std::ranges::find_if(kInfixes, [&](const Infix& one) { return at(one.sign); });
      if (infix == std::end(kInfixes) || infix->precedence <= looser) break;
      // Python reads `a < b < c` as a chain, which PyTorch never writes.
      require(!(std::exchange(compared, infix->precedence == kComparison) && compared));
      take(infix->sign);
      expression(infix->precedence == kPower ? kSign : infix->precedence);
      emit(infix->function);
    }
    --depth_;
  }

  void atom() {
    if (take("(")) {
      conditional();
      require(take(")"));
    } else if (take("Symbol(")) {
      steps_.push_back({.name = quoted()});
      skip_past(')');
    } else if (take("Float('")) {
      steps_.push_back({.number = number().toDouble()});
      skip_past(')');
    } else if (at("L[")) {
      take("L");
      input();
    } else if (!rest_.empty() && is_digit(rest_[0])) {
      steps_.push_back({.number = number()});
    } else {
      const std::string_view name = word(/*with_dots=*/true);
      if (take("(")) return call(name);
      const std::optional<Scalar> constant = constant_called(name);
      steps_.push_back(constant ? Step{.number = *constant} : Step{.name = std::string(name)});
    }
  }

  // Parses what follows the L of `L['batch'].ids.size()[0]`.
  void input() {
    std::vector<PathKey> path;
    while (!at(".size()") && !at(".stride()") && !at(".storage_offset()")) {
      if (take("[")) {
        path.push_back(at("'") || at("\"") ? PathKey(quoted()) : PathKey(integer()));
        require(take("]"));
      } else if (take(".")) {
        path.emplace_back(std::string(word(/*with_dots=*/false)));
      } else {
        break;
      }
    }
    const std::optional<GuardedInput> found = find_input_(path);
    if (!found) throw Unreadable();
    if (const auto* fixed = std::get_if<Scalar>(&*found))
      return steps_.push_back({.number = *fixed});
    steps_.push_back({.name = property_of(std::get<std::string>(*found))});
  }

  std::string property_of(const std::string& input) {
    if (take(".storage_offset()")) return offset_name(input);
    const bool is_size = take(".size()[");
    if (!is_size && !take(".stride()[")) return input;
    const int64_t dim = integer();
    require(take("]"));
    return is_size ? size_name(input, dim) : stride_name(input, dim);
  }

  void call(std::string_view name) {
    const Arithmetic* function = function_called(name);
    require(function != nullptr);
    size_t count = 0;
    do {
      conditional();
      if (++count == 2 && name == "round") function = find_arithmetic("round_to_digits");
      // Sums, products and extrema take any number of operands.
      if (count >= 2 && function->arity == 2) steps_.push_back({function});
    } while (take(","));
    require(take(")") && (function->arity == 2 ? count >= 2 : count == function->arity));
    if (function->arity != 2) steps_.push_back({function});
  }

  std::string_view rest_;
  InputFinder find_input_;
  std::vector<Step> steps_;
  int depth_ = 0;
};

}  // namespace

std::optional<SizeExpression> parse_size_expression(std::string_view text,
                                                    InputFinder find_input) try {
  return Parser(text, find_input).whole();
} catch (const Unreadable&) {
  return std::nullopt;
}

}  // namespace tenon::program
