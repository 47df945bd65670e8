// How much of the machine a container may use.
#pragma once

#include <filesystem>
#include <optional>

namespace tenon {

/// Returns the tightest CPU quota of this process's control groups, in cores and rounded up. It
/// looks for /proc and /sys under `root`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace tenon
