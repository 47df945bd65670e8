// Recognising the small text file that Git LFS leaves in place of a large one.
#pragma once

#include <tenon/export.h>

#include <string>

namespace tenon::detail {

/// Throws, with the remedy, if the file is a Git LFS pointer.
TENON_API void check_not_lfs_pointer(const std::string& path);

}  // namespace tenon::detail
