// Reading the named tensors of a checkpoint.
#pragma once

#include <tenon/optim.h>

#include "core/check.h"

namespace tenon::optim {

/// Removes a tensor from the state, and returns it. Throws unless it is there, with this shape.
inline Tensor take(StateDict& state, const std::string& name, IntArrayRef shape = {}) {
  const auto found = state.extract(name);
  TENON_CHECK(!found.empty(), "the checkpoint lacks {}", name);
  TENON_CHECK(found.mapped().sizes() == shape,
              "expected {} of shape {}, but the checkpoint's is {}", name, shape,
              found.mapped().sizes());
  return found.mapped();
}

inline void check_all_taken(const StateDict& state) {
  TENON_CHECK(state.empty(), "the checkpoint has {}, which nothing here takes",
              state.begin()->first);
}

/// Each format of Tenon's own is at this version, which its files hold as a tensor.
inline constexpr int64_t kFormatVersion = 1;

inline void take_version(StateDict& state, const std::string& name) {
  const auto version = take(state, name).item<int64_t>();
  TENON_CHECK(version == kFormatVersion,
              "the checkpoint has version {} of its format, and this Tenon reads version {}",
              version, kFormatVersion);
}

}  // namespace tenon::optim
