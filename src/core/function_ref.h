// A reference to a callable, which lets the code that calls it be an ordinary function rather than
// a template.
#pragma once

#include <type_traits>

namespace tenon {

template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable>
  requires std::is_invocable_r_v<Result, const Callable&, Arguments...> FunctionRef(
      const Callable& callable)
      : callable_(&callable), invoke_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return invoke_(callable_, arguments...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Arguments...);
};

}  // namespace tenon
