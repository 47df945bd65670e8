#include "core/os/cpu_quota.h"

#include <fstream>

#include "core/shape.h"

namespace tenon {
namespace {

// Version 2 of control groups has the quota and the period in one file. A group without a quota has
// "max" there, and -1 in version 1.
int64_t cores_of(const std::filesystem::path& group) {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? ceil_div(quota, period) : INT32_MAX;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  int64_t cores = INT32_MAX;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id, controllers, path;
  const auto read_line = [&] {  // Each line reads "id:controllers:path".
    return std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
           std::getline(groups, path);
  };
  while (read_line()) {
    const bool lists_cpu = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!controllers.empty() && !lists_cpu) continue;  // Version 2 lists no controllers.
    // A container may see its own group as the root, so every level counts.
    std::filesystem::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    cores = std::min(cores, cores_of(group));
    for (const auto& level : std::filesystem::path(path).relative_path())
      cores = std::min(cores, cores_of(group /= level));
  }
  return cores < INT32_MAX ? std::optional(static_cast<int>(cores)) : std::nullopt;
}

}  // namespace tenon
