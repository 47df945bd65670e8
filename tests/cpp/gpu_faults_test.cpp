// An error that a kernel finds reaches the caller who queued the kernel, and nobody else.
#include <future>

#include "support.h"

namespace tenon::test {
namespace {

constexpr char kBadIndex[] = "an earlier take failed on the GPU";

class GpuFaults : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }
};

// Holds a CUDA graph that looks an index up in a table of four elements.
class Lookup {
 public:
  Lookup() {
    graph_.capture([&] { table_.take(index_); });
    cuda::synchronize();
  }

  void replay(int64_t index, const cuda::Stream& stream) {
    const cuda::StreamGuard guard(stream);
    index_.fill_(index);
    graph_.replay();
  }

 private:
  Tensor table_ = arange(4, kCUDA);
  Tensor index_ = zeros(1, table_.options());
  cuda::Graph graph_;
};

std::string error_in_another_thread(const std::function<void()>& work) {
  return std::async(std::launch::async, [&] { return error_of(work); }).get();
}

TEST_F(GpuFaults, TwoGraphsDoNotShareAReport) {
  Lookup bad, good;
  const cuda::Stream first, second;
  bad.replay(9, first);
  second.wait(first);
  good.replay(1, second);
  EXPECT_NO_THROW(second.synchronize());
  EXPECT_ERROR(first.synchronize(), kBadIndex);
  EXPECT_NO_THROW(cuda::synchronize());
}

TEST_F(GpuFaults, OneGraphReportsToTheStreamOfEachReplay) {
  Lookup lookup;
  const cuda::Stream streams[2] = {cuda::Stream(), cuda::Stream()};
  for (const int bad : {0, 1, 0}) {
    lookup.replay(9, streams[bad]);
    streams[1 - bad].wait(streams[bad]);
    lookup.replay(1, streams[1 - bad]);
    EXPECT_NO_THROW(streams[1 - bad].synchronize());
    EXPECT_ERROR(streams[bad].synchronize(), kBadIndex);
  }
}

TEST_F(GpuFaults, AReportOutlivesItsGraph) {
  const cuda::Stream stream;
  Lookup().replay(9, stream);
  EXPECT_ERROR(stream.synchronize(), kBadIndex);
}

TEST_F(GpuFaults, ThreadsOnOneStreamDoNotShareAReport) {
  Lookup lookup;
  lookup.replay(9, cuda::Stream::current());
  EXPECT_EQ(error_in_another_thread([&] {
              lookup.replay(1, cuda::Stream::current());
              ones(1, kCUDA).item<float>();
              cuda::synchronize();
            }),
            "(no error)");
  EXPECT_ERROR(cuda::Stream::current().synchronize(), kBadIndex);
}

TEST_F(GpuFaults, AResultThatIsHandedToAnotherThreadKeepsItsError) {
  const Tensor table = arange(4, kCUDA);
  const Tensor index = full(1, 9, table.options());
  const Tensor result = table.take(index);
  EXPECT_THAT(error_in_another_thread([&] { result.cpu(); }), testing::HasSubstr(kBadIndex));
  EXPECT_EQ(error_in_another_thread([&] { table.take(index); }), "(no error)");
  EXPECT_ERROR(cuda::synchronize(), kBadIndex);  // That thread has ended.
}

}  // namespace
}  // namespace tenon::test
