// What the back ends report about themselves, for build_info().
#pragma once

#include <string>

namespace tenon::native {

/// Returns the name of the target that Highway's dynamic dispatch chose.
const char* cpu_target_name();

/// These return the loaded library's version, or an empty string in a build without it.
std::string cudnn_version();
std::string onednn_version();

}  // namespace tenon::native
