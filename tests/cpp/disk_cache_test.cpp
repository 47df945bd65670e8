// The cache of compiled kernels.
#include "cuda/disk_cache.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace tenon::cuda {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  Cache() { DiskCache(folder).store("key", "value"); }
  ~Cache() override { fs::remove_all(folder); }

  fs::path entry() const { return fs::directory_iterator(folder)->path(); }

  const fs::path folder =
      fs::path(testing::TempDir()) / ("tenon-cache-" + std::to_string(getpid()));
};

TEST_F(Cache, KeepsAValueUnderItsKey) {
  EXPECT_EQ(DiskCache(folder).load("key"), "value");
  EXPECT_EQ(DiskCache(folder).load("other"), std::nullopt);
}

TEST_F(Cache, ATruncatedEntryIsAMiss) {
  fs::resize_file(entry(), fs::file_size(entry()) - 1);
  EXPECT_EQ(DiskCache(folder).load("key"), std::nullopt);
}

TEST_F(Cache, AnAlteredEntryIsAMiss) {
  std::fstream(entry(), std::ios::in | std::ios::out).seekp(-1, std::ios::end) << 'X';
  EXPECT_EQ(DiskCache(folder).load("key"), std::nullopt);
}

TEST_F(Cache, AFolderThatOthersCanWriteIsNotRead) {
  fs::permissions(folder, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(DiskCache(folder).load("key"), std::nullopt);
}

TEST_F(Cache, WorksWithoutAFolder) {
  for (const fs::path& unusable : {fs::path(), entry() / "below-a-file"}) {
    DiskCache(unusable).store("key", "value");
    EXPECT_EQ(DiskCache(unusable).load("key"), std::nullopt);
  }
}

}  // namespace
}  // namespace tenon::cuda
