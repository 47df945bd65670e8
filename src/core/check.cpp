#include "core/check.h"

#include <fmt/format.h>
#include <tenon/context.h>

namespace tenon {

Error::Error(std::string cause) : cause_(std::move(cause)), message_(cause_) {}

const char* Error::what() const noexcept { return message_.c_str(); }

void Error::set_operator(std::string_view name) { message_ = fmt::format("{}: {}", name, cause_); }

std::string detail::shown(IntArrayRef values) {
  return fmt::format("[{}]", fmt::join(values.begin(), values.end(), ", "));
}

std::string detail::shown(ScalarType type) { return dtype_name(type); }

std::string detail::shown(const Scalar& value) {
  if (value.isBoolean()) return fmt::to_string(value.toBool());
  if (value.isUnsigned()) return std::to_string(value.toUInt64());
  return value.isFloatingPoint() ? fmt::format("{:#}", value.toDouble())
                                 : fmt::to_string(value.toLong());
}

void detail::throw_formatted(fmt::string_view format, fmt::format_args arguments) {
  throw Error(fmt::vformat(format, arguments));
}

void detail::throw_internal(fmt::string_view format, fmt::format_args arguments) {
  throw InternalError("internal error: " + fmt::vformat(format, arguments));
}

void throw_not_built(OptionalBackend backend) {
  constexpr const char* kNames[][2] = {
      {"CUDA", "CUDA"},   {"cuDNN", "CUDNN"},       {"cuSPARSELt", "CUSPARSELT"},
      {"cuFFT", "CUFFT"}, {"cuSOLVER", "CUSOLVER"}, {"MPI", "MPI"},
      {"NCCL", "NCCL"}};
  const auto [name, option] = kNames[static_cast<int>(backend)];
  fail("this Tenon was built without {}; configure it with -DTENON_USE_{}=ON", name, option);
}

void note_nondeterministic(std::string_view reason) {
  if (!globalContext().deterministicAlgorithms()) return;
  const std::string message =
      fmt::format("deterministic algorithms were asked for, but {}", reason);
  if (!globalContext().deterministicAlgorithmsWarnOnly()) throw Error(message);
  fmt::print(stderr, "tenon: warning: {}\n", message);
}

}  // namespace tenon
