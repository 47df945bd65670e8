#include "core/os/cpu_quota.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace tenon {
namespace {

class CpuQuota : public testing::Test {
 protected:
  ~CpuQuota() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const char* text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  const std::filesystem::path root = testing::TempDir() + "tenon-quota-" + std::to_string(getpid());
};

TEST_F(CpuQuota, IsTheTightestOfVersion2sLevels) {
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root), 3);
}

TEST_F(CpuQuota, ReadsVersion1) {
  write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/unseen\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(root), 1);
}

}  // namespace
}  // namespace tenon
