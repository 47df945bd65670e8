// Reading a .pt2 file.
#pragma once

#include "program/model.h"

namespace tenon::program {

/// Throws for a file that is damaged or of another kind. It lists what Tenon lacks in the result.
Model read_model(const std::string& path);

}  // namespace tenon::program
