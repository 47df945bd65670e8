// How much of the machine a container may use.
#pragma once

#include <filesystem>
#include <optional>

namespace tenon {

/// The tightest CPU quota of this process's control groups, in cores and rounded up. /proc and /sys
/// are looked for under `root`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace tenon
