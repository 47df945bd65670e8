// The exceptions that Tenon throws.
#pragma once

#include <tenon/export.h>

#include <exception>
#include <string>
#include <string_view>

namespace tenon {

/// Bad input, an absent back end, or a failure in a vendor's library.
class TENON_API Error : public std::exception {
 public:
  explicit Error(std::string cause);

  /// "operator: cause", or the cause alone outside an operator.
  const char* what() const noexcept override;

  /// Names the operator. The outermost one, which the user called, has the last word.
  void set_operator(std::string_view name);

 private:
  std::string cause_;
  std::string message_;
};

/// An allocation failed on the host or on a GPU.
class TENON_API OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace tenon
