// The stubs of a build without MPI.
#include "core/check.h"
#include "mpi/world.h"

namespace tenon::mpi {
namespace {

[[noreturn]] void absent() {
  fail("this Tenon was built without MPI; configure it with -DTENON_USE_MPI=ON");
}

}  // namespace

struct World::Communicator {};

World::World() { absent(); }
World::~World() = default;

// NOLINTBEGIN(readability-convert-member-functions-to-static)
bool World::try_all_gather(const Tensor&, const Tensor&, std::chrono::milliseconds) const {
  absent();
}
void World::all_gather(const Tensor&, const Tensor&) const { absent(); }
void World::all_reduce(const Tensor&, distributed::ReduceOp) const { absent(); }
void World::reduce_scatter(const Tensor&, const Tensor&, distributed::ReduceOp) const { absent(); }
void World::broadcast(const Tensor&, int) const { absent(); }
void World::abort(const std::string&) const { absent(); }
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace tenon::mpi
