#include "mpi/world.h"

#include <mpi.h>

#include <thread>

#include "core/check.h"

namespace tenon::mpi {
namespace {

using distributed::ReduceOp;

void check(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  fail("MPI failed: {}", std::string_view(text, length));
}

MPI_Datatype type_of(const Tensor& tensor) {
  const std::pair<ScalarType, MPI_Datatype> types[] = {
      {kByte, MPI_UINT8_T}, {kChar, MPI_INT8_T}, {kShort, MPI_INT16_T}, {kInt, MPI_INT32_T},
      {kLong, MPI_INT64_T}, {kFloat, MPI_FLOAT}, {kDouble, MPI_DOUBLE}};
  for (const auto& [dtype, type] : types) {
    if (dtype == tensor.scalar_type()) return type;
  }
  fail("MPI has no type for {}", tensor.scalar_type());
}

MPI_Op op_of(ReduceOp op) {
  return op == ReduceOp::kProduct ? MPI_PROD
         : op == ReduceOp::kMin   ? MPI_MIN
         : op == ReduceOp::kMax   ? MPI_MAX
                                  : MPI_SUM;
}

int count_of(const Tensor& tensor) {
  TENON_CHECK(tensor.numel() <= INT32_MAX, "expected fewer than 2^31 elements for MPI, got {}",
              tensor.numel());
  return static_cast<int>(tensor.numel());
}

}  // namespace

struct World::Communicator {
  MPI_Comm all = MPI_COMM_NULL;
  bool owns_mpi = false;
};

World::World() : communicator_(std::make_unique<Communicator>()) {
  int has_begun = 0, has_ended = 0, threads = 0;
  MPI_Finalized(&has_ended);
  TENON_CHECK(has_ended == 0, "MPI has ended, and cannot start again in this process");
  MPI_Initialized(&has_begun);
  communicator_->owns_mpi = has_begun == 0;
  check(has_begun != 0 ? MPI_Query_thread(&threads)
                       : MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threads));
  TENON_CHECK(threads >= MPI_THREAD_SERIALIZED,
              "MPI must be started with MPI_THREAD_SERIALIZED or more");
  MPI_Comm& all = communicator_->all;
  check(MPI_Comm_dup(MPI_COMM_WORLD, &all));
  MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &size);
  MPI_Comm machine = MPI_COMM_NULL;
  check(MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine));
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);
}

World::~World() {
  if (is_abandoned) return;
  MPI_Comm_free(&communicator_->all);
  if (communicator_->owns_mpi) MPI_Finalize();
}

bool World::try_all_gather(const Tensor& all, const Tensor& own,
                           std::chrono::milliseconds timeout) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgather(own.data_ptr(), count_of(own), type_of(own), all.data_ptr(), count_of(own),
                       type_of(own), communicator_->all, &request));
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test completes the request.
  for (int is_done = 0; Clock::now() - start < timeout;) {
    check(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    if (is_done != 0) return true;
    // A long wait leaves the core to the processes that are still computing.
    std::this_thread::sleep_for(
        std::min<Clock::duration>((Clock::now() - start) / 16, std::chrono::milliseconds(1)));
  }
  return false;
}

void World::all_gather(const Tensor& all, const Tensor& own) const {
  check(MPI_Allgather(own.data_ptr(), count_of(own), type_of(own), all.data_ptr(), count_of(own),
                      type_of(own), communicator_->all));
}

void World::all_reduce(const Tensor& tensor, ReduceOp op) const {
  check(MPI_Allreduce(MPI_IN_PLACE, tensor.data_ptr(), count_of(tensor), type_of(tensor), op_of(op),
                      communicator_->all));
}

void World::reduce_scatter(const Tensor& own, const Tensor& all, ReduceOp op) const {
  check(MPI_Reduce_scatter_block(all.data_ptr(), own.data_ptr(), count_of(own), type_of(own),
                                 op_of(op), communicator_->all));
}

void World::broadcast(const Tensor& tensor, int root) const {
  check(MPI_Bcast(tensor.data_ptr(), count_of(tensor), type_of(tensor), root, communicator_->all));
}

void World::abort(const std::string& message) const {
  fmt::print(stderr, "tenon: rank {} ends the job: {}\n", rank, message);
  std::fflush(nullptr);
  MPI_Abort(communicator_->all, 1);
  std::_Exit(1);
}

}  // namespace tenon::mpi
