// The file's expressions over sizes: SymPy's for dimensions, and Python's for guards.
#pragma once

#include <map>

#include "program/ir/arithmetic.h"

namespace tenon::program {

/// Symbols such as "s77", sizes such as "x.size(0)", and integer inputs by their names.
using Bindings = std::map<std::string, int64_t>;

std::string size_name(std::string_view input, int64_t dim);

class SizeExpression {
 public:
  /// Nothing unless the text is arithmetic that Tenon knows. No text is ever executed.
  static std::optional<SizeExpression> parse(std::string_view text);

  /// Nothing if a name is unbound.
  std::optional<Scalar> evaluate(const Bindings& bindings) const;
  /// Without repeats.
  std::vector<std::string> names() const;

 private:
  friend class SizeParser;

  /// Of a stack machine: a function, else a name, else a number.
  struct Step {
    const Arithmetic* function = nullptr;
    std::string name = {};
    Scalar number = {};
  };

  std::vector<Step> steps_;
};

}  // namespace tenon::program
