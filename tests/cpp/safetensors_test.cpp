// Reading files that the tests spell out. tests/python exchanges files with the reference library.
#include <sys/resource.h>

#include <filesystem>
#include <fstream>

#include "support.h"
#include "temporary_folder.h"

namespace tenon::test {
namespace {

const std::string kTwoFloats("\0\0\xc0\x3f\0\0\0\xc0", 8);  // These are 1.5 and -2.

class Safetensors : public OnEachDevice {
 protected:
  std::map<std::string, Tensor> load(const std::string& header, const std::string& data) const {
    const uint64_t length = header.size();
    std::ofstream(path, std::ios::binary)
        << std::string(reinterpret_cast<const char*>(&length), 8) << header << data;
    return load_safetensors(path, GetParam());
  }

  const TemporaryFolder temporary;
  const std::string folder = temporary.path();
  const std::string path = folder + "/file.safetensors";
};
INSTANTIATE_TEST_SUITE_P(, Safetensors, testing::Values(kCPU, kCUDA), device_name);

TEST_P(Safetensors, StridedTensorsSurviveARoundTrip) {
  save_safetensors(path, {{"t", counting({2, 3}).t()}, {"flag", ones({}, here(kBool))}});
  const auto loaded = load_safetensors(path, GetParam());
  EXPECT_EQ(values_of(loaded.at("t")), (Values{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(loaded.at("t").device().type(), GetParam());
  EXPECT_TRUE(loaded.at("flag").item<bool>());
}

TEST_P(Safetensors, DataNeedNotBeAlignedOrInOrder) {
  const std::string header =
      R"({"f":{"dtype":"F32","shape":[2],"data_offsets":[3,11]},"b":{"dtype":"U8","shape":[3],"data_offsets":[0,3]}})";
  for (size_t spaces = 0; spaces < 8; ++spaces) {
    EXPECT_EQ(values_of(load(header + std::string(spaces, ' '), "abc" + kTwoFloats).at("f")),
              (Values{1.5, -2}));
  }
}

TEST_P(Safetensors, EmptyTensorsScalarsEscapesAndMetadataAreLegal) {
  const auto loaded =
      load(R"({"__metadata__":{"a":"b"},"\u00e9":{"dtype":"F32","shape":[],"data_offsets":[0,4]},)"
           R"("none":{"dtype":"I64","shape":[0,3],"data_offsets":[0,0]}})",
           kTwoFloats.substr(0, 4));
  EXPECT_EQ(loaded.size(), 2U);
  EXPECT_EQ(loaded.at("\xc3\xa9").item<float>(), 1.5);
  EXPECT_EQ(loaded.at("none").sizes().vec(), (Sizes{0, 3}));
}

TEST_P(Safetensors, DamageIsNamed) {
  const auto one = [](const std::string& dtype, const std::string& shape,
                      const std::string& offsets) {
    return R"({"x":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" +
           offsets + "}}";
  };
  EXPECT_ERROR(load(one("F32", "[3]", "[0,8]"), kTwoFloats),
               "expected data_offsets 12 bytes apart");
  EXPECT_ERROR(load(one("F32", "[2]", "[0,8]"), "1234"), "is cut short");
  EXPECT_ERROR(load(one("F32", "[1]", "[4,8]"), kTwoFloats), "after a gap");
  EXPECT_ERROR(load(one("F32", "[1]", "[0,4]"), kTwoFloats), "trailing bytes");
  EXPECT_ERROR(load(one("F8_E8M0", "[8]", "[0,8]"), kTwoFloats), "no dtype F8_E8M0");
  EXPECT_ERROR(load("{", ""), "not valid JSON");
  EXPECT_ERROR(load_safetensors(folder + "/absent"), "No such file");
}

TEST_P(Safetensors, AFailedSaveLeavesTheOldFile) {
  save_safetensors(path, {{"old", counting(2)}});
  EXPECT_ERROR(save_safetensors(path, {{"a", counting(2)}, {"b", Tensor()}}), "undefined");
  EXPECT_EQ(load_safetensors(path).count("old"), 1U);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

// A limit on the size of files kills the writer in mid-file, or with its signal ignored acts as a
// full disk.
TEST_P(Safetensors, AKillOrAFullDiskLeavesTheOldFile) {
  save_safetensors(path, {{"old", counting(2)}});
  const Tensor large = ones(1 << 16);
  const auto save = [&](sighandler_t on_limit) {
    const rlimit limit{1 << 16, 1 << 16};
    setrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, on_limit);
    std::cerr << error_of([&] { save_safetensors(path, {{"new", large}}); });
    _exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "fast");  // The child must write to this process's folder.
  EXPECT_EXIT(save(SIG_IGN), testing::ExitedWithCode(0), "cannot write .*File too large");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
  EXPECT_EXIT(save([](int) { raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(values_of(load_safetensors(path).at("old")), (Values{0, 1}));
}

TEST_P(Safetensors, AnIndexChoosesOnlyAmongTheFilesBesideIt) {
  std::filesystem::create_directory(folder + "/model");
  save_safetensors(path, {{"outside", counting(1)}});
  save_safetensors(folder + "/model/a", {{"x", counting(2)}, {"y", counting(1)}});
  save_safetensors(folder + "/model/b", {{"y", counting(3)}});
  const auto load_index = [&](const std::string& shards) {
    std::ofstream(folder + "/model/index.json") << R"({"weight_map":{)" + shards + "}}";
    return load_safetensors(folder + "/model/index.json", GetParam());
  };
  EXPECT_EQ(values_of(load_index(R"("x":"a","y":"b")").at("y")), (Values{0, 1, 2}));
  EXPECT_ERROR(load_index(R"("z":"a")"), R"(the shard "a" lacks the tensor "z")");
  for (const std::string& shard : {std::string("../file.safetensors"), path, std::string("..")})
    EXPECT_ERROR(load_index(R"("outside":")" + shard + '"'), "is not in the index's folder");
}

}  // namespace
}  // namespace tenon::test
