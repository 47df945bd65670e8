// The sizes that a model was exported for.
#pragma once

#include <set>

#include "program/shapes/size_expression.h"

namespace tenon::program {

class Guards {
 public:
  /// `name` is from size_name(), or is an integer input's.
  void add_size(std::string name, int64_t fixed);
  void add_size(std::string name, const std::string& expression);
  void add_range(const std::string& symbol, int64_t low, int64_t high);
  /// After the sizes.
  void add_condition(const std::string& python);

  /// Takes a value for each size. Throws, naming the one at fault, unless the model accepts them.
  void check(Bindings sizes) const;

  const std::vector<std::string>& unchecked() const { return unchecked_; }

 private:
  struct Rule {
    std::string text;
    SizeExpression expression;
  };
  struct Range {
    int64_t low = INT64_MIN, high = INT64_MAX;
  };

  void solve(const Rule& size, const std::string& symbol, Bindings& bindings) const;

  std::vector<Rule> sizes_;  ///< The text is the size's name.
  std::set<std::string> size_names_;
  std::vector<Rule> conditions_;
  std::map<std::string, Range> ranges_;
  std::vector<std::string> unchecked_;
};

}  // namespace tenon::program
