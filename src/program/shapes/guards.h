// Guards: the conditions on its inputs that a model was exported for.
#pragma once

#include <set>

#include "program/shapes/size_expression.h"

namespace tenon::program {

class Guards {
 public:
  /// `name` comes from size_name(), or is that of an integer input.
  void add_size(std::string name, int64_t fixed);
  void add_size(std::string name, const std::string& expression);
  void add_range(const std::string& symbol, int64_t low, int64_t high);
  /// Declares a stride or an offset that conditions may read.
  void add_layout_property(std::string name) { layout_names_.insert(std::move(name)); }
  /// Call this after the sizes and the layout properties have been added.
  void add_condition(const std::string& python, InputFinder find_input);

  /// Takes a value for each size, and if reads_layouts() for each layout property. Throws, naming
  /// the one at fault, unless the model accepts them.
  void check(Bindings values) const;

  bool reads_layouts() const { return reads_layouts_; }
  /// Lists the guards that Tenon cannot parse. A model that has one must not run.
  const std::vector<std::string>& unreadable() const { return unreadable_; }

 private:
  struct Rule {
    std::string text;
    SizeExpression expression;
  };
  struct Range {
    int64_t low = INT64_MIN, high = INT64_MAX;
  };

  bool solve(const Rule& size, const std::string& symbol, Bindings& bindings) const;
  std::map<std::string, std::string> bind_symbols(Bindings& bindings) const;

  std::vector<Rule> sizes_;  ///< The text of each is the size's name.
  std::set<std::string> size_names_, layout_names_;
  std::vector<Rule> conditions_;
  std::map<std::string, Range> ranges_;
  bool reads_layouts_ = false;
  std::vector<std::string> unreadable_;
};

}  // namespace tenon::program
