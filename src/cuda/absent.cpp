// The stubs that replace this whole folder in a build without CUDA.
#include "cuda/launch.h"
#include "cuda/runtime.h"

namespace tenon::cuda {
namespace {

[[noreturn]] void absent() { throw_not_built(OptionalBackend::kCuda); }

}  // namespace

bool is_available() { return false; }
int device_count() { return 0; }
DeviceIndex current_device() { absent(); }
void set_device(DeviceIndex) { absent(); }
void synchronize(DeviceIndex) { absent(); }
size_t memory_allocated(DeviceIndex) { absent(); }
size_t max_memory_allocated(DeviceIndex) { absent(); }
void reset_peak_memory_stats(DeviceIndex) { absent(); }
size_t memory_reserved(DeviceIndex) { absent(); }
void empty_cache(DeviceIndex) { absent(); }
void record_on_any_stream(const Tensor&) { absent(); }

Stream::Stream(DeviceIndex) : state_(nullptr) { absent(); }
Stream::Stream(detail::StreamState& state) : state_(&state) {}
Stream::Stream(const Stream&) = default;
Stream::~Stream() = default;
Stream Stream::current(DeviceIndex) { absent(); }
Stream Stream::external(void*, DeviceIndex) { absent(); }
Stream& Stream::operator=(Stream other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}
void* Stream::native() const { absent(); }
Device Stream::device() const { absent(); }
void Stream::synchronize() const { absent(); }
bool Stream::query() const { absent(); }
void Stream::record(const Tensor&) const { absent(); }
void Stream::wait(const Stream&) const { absent(); }

StreamGuard::StreamGuard(const Stream& stream)
    : stream_(stream), previous_(stream), previous_device_(current_device()) {}
StreamGuard::~StreamGuard() = default;

Graph::Graph() = default;
Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;
void Graph::capture_begin() { absent(); }
void Graph::capture_end() { absent(); }
void Graph::replay() { absent(); }
void Graph::reset() noexcept { state_ = nullptr; }

Timer::Timer() { absent(); }
Timer::~Timer() { start_ = stop_ = nullptr; }
double Timer::elapsed_seconds() { absent(); }

const DeviceProperties& properties(DeviceIndex) { absent(); }
DeviceIndex resolve(DeviceIndex) { absent(); }
std::string runtime_version() { return {}; }
bool enter_device(DeviceIndex) { absent(); }
void leave_device() noexcept {}
Memory allocate(int64_t, DeviceIndex) { absent(); }
Memory allocate_pinned(int64_t) { absent(); }
void note_use(const Memory&) { absent(); }
void copy_bytes(const Tensor&, const Tensor&, bool) { absent(); }
int64_t* const* fault_slot(DeviceIndex) { absent(); }
void throw_faults_of_producer(const Tensor&) { absent(); }
bool capturing() { absent(); }
void keep_for_graph(const std::shared_ptr<const void>&) { absent(); }
CapturedCounters reserve_captured_counters(const Generator&, uint64_t) { absent(); }

Kernel find_kernel(const char*, ArrayRef<TemplateArgument>, bool, const char*) { absent(); }
void rehearse(FunctionRef<void()>) { absent(); }
void launch(Kernel, const Grid&, std::initializer_list<const void*>) { absent(); }
void launch_foreign(const ForeignSource&, const ForeignGrid&, ArrayRef<const void*>) { absent(); }
void compile_foreign(const ForeignSource&, int) { absent(); }

}  // namespace tenon::cuda
