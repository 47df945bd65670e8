// All that Tenon knows about cuDNN's releases.
#pragma once

#include <string>

namespace tenon::cudnn {

/// "9.19.0".
std::string loaded_version();

/// Throws if the loaded library does not fit the headers, or lacks a part that it loads lazily.
void check_loaded_library();

}  // namespace tenon::cudnn
