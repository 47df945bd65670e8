// The exceptions that Tenon throws.
#pragma once

#include <tenon/export.h>

#include <exception>
#include <string>
#include <string_view>

namespace tenon {

/// Reports bad input, a back end that this build lacks, or a failure in a vendor's library.
class TENON_API Error : public std::exception {
 public:
  explicit Error(std::string cause);

  /// Returns "operator: cause", or the cause alone if no operator was running.
  const char* what() const noexcept override;

  /// Puts an operator's name before the cause, in place of any earlier name. The message so ends up
  /// naming the outermost operator, which is the one that the user called.
  void set_operator(std::string_view name);

 private:
  std::string cause_;
  std::string message_;
};

/// Reports that an allocation failed on the host or on a GPU. Tenon stays usable afterwards.
class TENON_API OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace tenon
