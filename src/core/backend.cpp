#include "core/backend.h"

#include <optional>

namespace tenon {
namespace {

constinit thread_local std::optional<Backend> first_noted;

}  // namespace

void note_backend(Backend backend) {
  if (!first_noted) first_noted = backend;
}

Backend detail::trace_backend(FunctionRef<void()> work, Backend otherwise) {
  first_noted.reset();
  work();
  return first_noted.value_or(otherwise);
}

}  // namespace tenon
