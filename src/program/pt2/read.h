// Reading a .pt2 file.
#pragma once

#include "program/model.h"
#include "program/pt2/source.h"

namespace tenon::program {

enum class WeightAccess {
  kRead,
  kMap,
  kSkip,  ///< Large parameters are zeros, which is enough to plan a model.
};

/// Throws for a file that is damaged or of another kind. It lists what Tenon lacks in the result.
Model read_model(const Source& source, WeightAccess access);

}  // namespace tenon::program
