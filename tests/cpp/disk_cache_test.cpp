// The cache of compiled kernels.
#include "cuda/disk_cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>

namespace tenon::cuda {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  Cache() { DiskCache(folder).store("key", "value"); }
  ~Cache() override { fs::remove_all(folder); }

  fs::path entry() const { return fs::directory_iterator(folder)->path(); }

  // Whether `work` returns true in each of `count` processes that run at once.
  static bool in_processes(int count, const std::function<bool()>& work) {
    for (int i = 0; i < count; ++i) {
      if (fork() == 0) [&]() noexcept { _exit(work() ? 0 : 1); }();
    }
    bool all = true;
    for (int status = 0; wait(&status) > 0;) all &= status == 0;
    return all;
  }

  uintmax_t bytes() const {
    uintmax_t total = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(folder))
      total += file.file_size();
    return total;
  }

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

TEST_F(Cache, WhatAnotherUserOwnsIsNotRead) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a file away";
  for (const fs::path& foreign : {entry(), folder}) {
    ASSERT_EQ(chown(foreign.c_str(), 1, 1), 0);
    EXPECT_EQ(DiskCache(folder).load("key"), std::nullopt);
    ASSERT_EQ(chown(foreign.c_str(), 0, 0), 0);
  }
}

TEST_F(Cache, AFullDiskCostsOnlyTheNewEntry) {
  const uintmax_t before = bytes();
  EXPECT_TRUE(in_processes(1, [&] {
    const rlimit limit{100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    const DiskCache cache(folder);
    cache.store("long", std::string(1000, 'x'));
    return !cache.load("long") && cache.load("key") == "value";
  }));
  EXPECT_EQ(bytes(), before);
}

TEST_F(Cache, AReadOnlyFolderIsStillRead) {
  const uid_t user = geteuid() == 0 ? 1 : geteuid();  // Permissions do not bind root.
  for (const fs::path& own : {entry(), folder}) ASSERT_EQ(chown(own.c_str(), user, -1), 0);
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::remove);
  EXPECT_TRUE(in_processes(1, [&] {
    if (chdir(folder.c_str()) != 0 || setuid(user) != 0) return false;
    const DiskCache cache(".");  // That user may not be allowed into the folder's parents.
    cache.store("new", "value");
    return !cache.load("new") && cache.load("key") == "value";
  }));
  fs::permissions(folder, fs::perms::owner_write, fs::perm_options::add);
}

TEST_F(Cache, ItDropsWhatWasUsedLongestAgo) {
  const DiskCache cache(folder, 3500);
  std::ofstream(folder / "notes.txt") << "not ours";
  for (const char* key : {"a", "b", "c", "d", "e"}) {
    for (const fs::directory_entry& file : fs::directory_iterator(folder))
      fs::last_write_time(file, file.last_write_time() - std::chrono::minutes(1));
    EXPECT_EQ(cache.load("key"), "value");
    cache.store(key, std::string(1000, 'x'));
  }
  EXPECT_LE(bytes(), 3500U);
  EXPECT_TRUE(!cache.load("b") && cache.load("c") && fs::exists(folder / "notes.txt"));
}

TEST_F(Cache, EightProcessesShareIt) {
  EXPECT_TRUE(in_processes(8, [&] {
    const DiskCache cache(folder, 200'000);
    int hits = 0;
    for (int i = 0; i < 500; ++i) {
      const std::string key = std::to_string(i % 15),
                        value(20'000, static_cast<char>('a' + i % 15));
      cache.store(key, value);
      const std::optional<std::string> found = cache.load(key);
      if (found && found != value) return false;
      hits += found ? 1 : 0;
    }
    return hits > 0;
  }));
  EXPECT_LE(bytes(), 200'000U);
}

TEST_F(Cache, WithoutAHomeThereIsNoFolder) {
  EXPECT_TRUE(
      in_processes(1, [] { return clearenv() == 0 && DiskCache::default_folder().empty(); }));
}

TEST_F(Cache, WorksWithoutAFolder) {
  for (const fs::path& unusable : {fs::path(), entry() / "below-a-file"}) {
    DiskCache(unusable).store("key", "value");
    EXPECT_EQ(DiskCache(unusable).load("key"), std::nullopt);
  }
}

}  // namespace
}  // namespace tenon::cuda
