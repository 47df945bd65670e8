// Arguments for any schema, valid or not. Errors guide them toward calls that reach a kernel, and
// such calls are then varied.
#pragma once

#include <tenon/tenon.h>

#include <random>

namespace tenon::test {

class RandomArguments {
 public:
  RandomArguments(std::string_view schema, uint64_t seed, Device device);

  /// Moves on to the next call. `error` is the last call's message, or empty if that call
  /// succeeded.
  void advance(const std::string& error);
  /// Returns the arguments. Each call makes new tensors with the same elements.
  Keywords make() const;
  std::string describe() const;

 private:
  struct Parameter {
    std::string type, name;
    bool optional, list, has_default;
    int length;
  };
  struct Recipe {
    std::vector<int64_t> sizes;
    ScalarType dtype;
    int layout, filling;
  };
  struct Argument {
    enum { kLeftOut, kLiteral, kTensors } kind = kLeftOut;
    Value literal = {};
    std::vector<std::optional<Recipe>> tensors = {};
  };

  int below(size_t count) { return static_cast<int>(chance_() % count); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  int64_t integer(const std::string& name);
  double real();
  Recipe recipe(const std::string& name);
  Value literal(const Parameter& parameter);
  Argument argument(const Parameter& parameter);
  void start_afresh();
  void repair(const std::string& error);
  void vary();
  Tensor make(const Recipe& recipe) const;

  std::mt19937_64 chance_;
  Device device_;
  std::vector<Parameter> parameters_;
  Recipe theme_;  ///< Most of a call's tensors follow this recipe.
  std::vector<Argument> arguments_;
  std::vector<std::vector<Argument>> successes_;
  int repairs_left_ = 0;
  bool on_meta_ = false;
};

}  // namespace tenon::test
