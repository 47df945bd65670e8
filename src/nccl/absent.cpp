// The stubs of a build without NCCL.
#include "core/check.h"
#include "nccl/communicator.h"

namespace tenon::nccl {
namespace {

[[noreturn]] void absent() {
  fail("this Tenon was built without NCCL; configure it with -DTENON_USE_NCCL=ON");
}

}  // namespace

Tensor new_job_id() { absent(); }

Communicator::Communicator(const Tensor&, int, int) {
  static_cast<void>(native_);  // Clang warns of a private field that nothing uses.
  absent();
}
Communicator::~Communicator() = default;

// NOLINTBEGIN(readability-convert-member-functions-to-static)
void Communicator::all_reduce(const Tensor&, distributed::ReduceOp) const { absent(); }
void Communicator::broadcast(const Tensor&, int) const { absent(); }
void Communicator::all_gather(const Tensor&, const Tensor&) const { absent(); }
void Communicator::reduce_scatter(const Tensor&, const Tensor&, distributed::ReduceOp) const {
  absent();
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace tenon::nccl
