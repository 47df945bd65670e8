// The CUDA layer on machines that the mock describes. No test uses GPU 0, where threads start.
#include <tenon/extension.h>

#include <future>
#include <thread>

#include "cuda/runtime.h"
#include "mock_cuda.h"
#include "native/engines/assertions.h"
#include "support.h"

namespace tenon::test {
namespace {

using mock::machine;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

constexpr Device kGpu(kCUDA, mock::kSecond);

class MockGpus : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_THAT(machine().contexts, Not(Contains(mock::kFirst)));
    EXPECT_EQ(cuda::current_device(), mock::kFirst);
  }

  // Does what a kernel does when it finds bad data.
  static void raise(const kernel::FaultReporter& reporter) { reporter.report(9, 4); }
  static kernel::FaultReporter new_reporter() {
    return native::fault_reporter(kGpu, "take", "{} is not below {}");
  }
  static constexpr char kReport[] = "an earlier take failed on the GPU: 9 is not below 4";

  static void replay_on(const cuda::Stream& stream, cuda::Graph& graph) {
    const cuda::StreamGuard guard(stream);
    graph.replay();
  }
};

TEST_F(MockGpus, WorkOnAnotherGpuCreatesNoContextOnTheFirst) {
  const Tensor table = arange(4.).to(kGpu);
  EXPECT_EQ(values_of(table.cpu()), (Values{0, 1, 2, 3}));
  table.take(zeros(1, device(kGpu).dtype(kLong))).cumsum(0).sort();
  ones(3).pin_memory();
  Tensor large = empty(1 << 24, kGpu);
  cuda::Graph graph;
  {
    const cuda::StreamGuard guard{cuda::Stream(kGpu.index())};
    EXPECT_EQ(cuda::current_device(), kGpu.index());
    graph.capture([&] { large.uniform_(); });
  }
  graph.replay();
  graph.reset();
  large.reset();
  cuda::synchronize(kGpu.index());
  cuda::memory_reserved(kGpu.index());
  cuda::empty_cache(kGpu.index());
  EXPECT_THAT(machine().contexts, Contains(kGpu.index()));
}

TEST_F(MockGpus, ACopyEnablesPeerAccessWhereItIsPossible) {
  const Tensor source = arange(3.).to(kGpu);
  for (const DeviceIndex target : {mock::kThird, mock::kNoPoolsOrPeers})
    EXPECT_EQ(values_of(source.to(Device(kCUDA, target)).cpu()), (Values{0, 1, 2}));
  const auto both_ways =
      testing::ElementsAre(Pair(mock::kSecond, mock::kThird), Pair(mock::kThird, mock::kSecond));
  EXPECT_THAT(machine().peer_access, both_ways);
  EXPECT_THAT(machine().pool_access, both_ways);
}

TEST_F(MockGpus, WithoutMemoryPoolsBlocksOfEverySizeAreReusedAndReturned) {
  constexpr Device kOld(kCUDA, mock::kNoPoolsOrPeers);
  cuda::empty_cache(kOld.index());
  for (const int64_t bytes : {1 << 10, 1 << 27}) {
    void* first = empty(bytes, device(kOld).dtype(kByte)).data_ptr();
    EXPECT_EQ(empty(bytes - 1, device(kOld).dtype(kByte)).data_ptr(), first);
    EXPECT_EQ(cuda::memory_allocated(kOld.index()), 0);
    EXPECT_EQ(cuda::memory_reserved(kOld.index()), bytes);
    EXPECT_THROW(empty(int64_t{1} << 40, kOld), OutOfMemoryError);
    EXPECT_EQ(cuda::memory_reserved(kOld.index()), 0);
    EXPECT_THAT(machine().allocations, Not(Contains(first)));
  }
}

TEST_F(MockGpus, MemoryOfUnknownStreamsIsReusedOnlyAfterAWaitForTheDevice) {
  cuda::empty_cache(kGpu.index());
  const int waits = machine().device_waits;
  const auto use_and_free = [](int64_t bytes) {
    const Tensor tensor = empty(bytes, device(kGpu).dtype(kByte));
    cuda::record_on_any_stream(tensor);
    return tensor.data_ptr();
  };
  void* small = use_and_free(512);
  EXPECT_NE(use_and_free(512), small);
  use_and_free(256 << 20);
  EXPECT_EQ(machine().device_waits, waits);
  EXPECT_THAT(machine().allocations, Contains(small));
  const size_t held = machine().allocations.size();
  const Tensor next = empty(1, kGpu);
  EXPECT_EQ(machine().device_waits, waits + 1);
  EXPECT_EQ(machine().allocations.size(), held - 3 + 1);
}

TEST_F(MockGpus, AGpuBelowSm70IsNamed) {
  EXPECT_ERROR(ones(3, Device(kCUDA, mock::kPascal)),
               "need a GPU of sm_70 (Volta) or later, and this one is sm_60");
}

TEST_F(MockGpus, DependentLaunchesNeedADriverThatCanCaptureThem) {
  auto& described = const_cast<cuda::DeviceProperties&>(cuda::properties(kGpu.index()));
  EXPECT_EQ(described.driver_version, mock::kDriverVersion);
  for (const auto& [version, expected] : {std::pair(12020, 0), {12030, 1}}) {
    described.driver_version = version;
    machine().dependent_launches = machine().plain_launches = 0;
    ones(3, kGpu);
    EXPECT_EQ(machine().dependent_launches, expected);
    EXPECT_EQ(machine().plain_launches, 1 - expected);
  }
  described.driver_version = mock::kDriverVersion;
}

TEST_F(MockGpus, TheSharedMemoryOptInCountsStaticBytes) {
  const cuda::StreamGuard guard(cuda::Stream::current(kGpu.index()));
  const extension::CudaKernel kernel("__global__ void idle() {}", "idle");
  const auto launch = [&](int bytes) { kernel.launch({{1}, {1}, bytes}, {}); };
  machine().static_shared_bytes = 32 << 10;
  EXPECT_NO_THROW(launch(32 << 10));
  EXPECT_NO_THROW(launch(mock::kSharedBytesPerBlock - (32 << 10)));
  EXPECT_ERROR(launch(200 << 10), "needs 32768 static and 204800 dynamic bytes of shared memory");
  machine().static_shared_bytes = 0;
}

TEST_F(MockGpus, TheDefaultStreamDoesNotJoinAnotherLibrarysCapture) {
  const cuda::Stream ours = cuda::Stream::current(kGpu.index());
  const cuda::Stream theirs = cuda::Stream::external(mock::new_stream(mock::kSecond), kGpu.index());
  EXPECT_NO_THROW(ours.wait(theirs));
  machine().external_stream_is_capturing = true;
  EXPECT_ERROR(ours.wait(theirs), "capturing a graph");
  EXPECT_ERROR(theirs.wait(ours), "capturing a graph");
  machine().external_stream_is_capturing = false;
}

TEST_F(MockGpus, BorrowedHostMemoryIsCopiedBeforeItsOwnerGetsItBack) {
  float values[] = {1, 2};
  const Tensor target = empty(2, kGpu);
  const int waits = machine().stream_waits;
  target.copy_(from_blob(values, {2}), /*non_blocking=*/true);
  EXPECT_EQ(machine().stream_waits, waits);
  target.copy_(from_blob(values, {2}, [](void*) {}), /*non_blocking=*/true);
  EXPECT_EQ(machine().stream_waits, waits + 1);
}

TEST_F(MockGpus, AReplayReportsToTheStreamThatItRunsOn) {
  const cuda::Stream first(kGpu.index()), second(kGpu.index());
  cuda::Graph graph;
  kernel::FaultReporter reporter{};
  {
    const cuda::StreamGuard guard(first);
    graph.capture([&] { reporter = new_reporter(); });
  }
  replay_on(first, graph);
  raise(reporter);
  machine().recorded_streams.clear();
  replay_on(second, graph);
  EXPECT_THAT(machine().recorded_streams, testing::ElementsAre(first.native()));
  EXPECT_NO_THROW(second.synchronize());
  EXPECT_ERROR(first.synchronize(), kReport);

  raise(reporter);
  graph.reset();
  EXPECT_NO_THROW(first.synchronize());
  EXPECT_ERROR(second.synchronize(), kReport);
  EXPECT_NO_THROW(cuda::synchronize(kGpu.index()));
}

TEST_F(MockGpus, AReportWaitsForItsThreadOrForAReaderOfItsResult) {
  const auto in_another_thread = [](const std::function<void()>& work) {
    return std::async(std::launch::async, [&] { return error_of(work); }).get();
  };
  const auto wait = [] { cuda::synchronize(kGpu.index()); };
  raise(new_reporter());
  EXPECT_EQ(in_another_thread(wait), "(no error)");
  EXPECT_EQ(in_another_thread([] { empty(1, kGpu).cpu(); }), "(no error)");
  EXPECT_ERROR(wait(), kReport);

  const Tensor result = empty(1, kGpu);
  raise(new_reporter());
  EXPECT_THAT(in_another_thread([&] { result.cpu(); }), HasSubstr(kReport));
  EXPECT_NO_THROW(wait());
}

TEST_F(MockGpus, AThreadThatEndsLeavesItsReportToTheNextWait) {
  std::thread([] { raise(new_reporter()); }).join();
  EXPECT_ERROR(cuda::synchronize(kGpu.index()), kReport);
  const size_t records = machine().allocations.size();
  std::thread(new_reporter).join();
  EXPECT_EQ(machine().allocations.size(), records);
}

}  // namespace
}  // namespace tenon::test
