// The file's expressions over sizes: SymPy's for dimensions, and Python's for guards.
#pragma once

#include <map>
#include <variant>

#include "core/function_ref.h"
#include "program/ir/arithmetic.h"

namespace tenon::program {

/// Gives values to symbols such as "s77", to properties of inputs such as "x.size(0)", and to
/// integer inputs by their names.
using Bindings = std::map<std::string, int64_t>;

std::string size_name(std::string_view input, int64_t dim);
std::string stride_name(std::string_view input, int64_t dim);
std::string offset_name(std::string_view input);

/// One step of a guard's path to an input: an index, a dictionary's key or an attribute.
using PathKey = std::variant<int64_t, std::string>;
/// A path leads to the name of an input, or to a number that the export fixed.
using GuardedInput = std::variant<std::string, Scalar>;
using InputFinder = FunctionRef<std::optional<GuardedInput>(ArrayRef<PathKey>)>;

/// An expression, compiled for a stack machine.
class SizeExpression {
 public:
  /// A step applies its function. Without one it pushes its name's value, or else its number.
  struct Step {
    const Arithmetic* function = nullptr;
    std::string name = {};
    Scalar number = {};
  };

  explicit SizeExpression(std::vector<Step> steps) : steps_(std::move(steps)) {}

  /// Returns nothing if a name is unbound.
  std::optional<Scalar> evaluate(const Bindings& bindings) const;
  /// Returns each name once.
  std::vector<std::string> names() const;
  bool is_a_name() const { return steps_.size() == 1 && !steps_[0].name.empty(); }

 private:
  std::vector<Step> steps_;
};

/// Returns nothing unless the text is arithmetic that Tenon knows, over inputs that `find_input`
/// finds. No text is ever executed.
std::optional<SizeExpression> parse_size_expression(std::string_view text, InputFinder find_input);

}  // namespace tenon::program
