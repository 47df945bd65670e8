// A constant weight in the layouts that a back end has rearranged it into.
#pragma once

#include <memory>
#include <mutex>

namespace tenon {

struct PackedWeight {
  std::mutex mutex;
  std::shared_ptr<void> layouts;  ///< The back end's own.
};

}  // namespace tenon
