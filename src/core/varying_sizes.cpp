#include "core/varying_sizes.h"

#include <utility>

namespace tenon::detail {
namespace {

constinit thread_local bool varying = false;

}  // namespace

VaryingSizes::VaryingSizes(bool vary) : previous_(std::exchange(varying, vary)) {}
VaryingSizes::~VaryingSizes() { varying = previous_; }

bool sizes_vary() { return varying; }

}  // namespace tenon::detail
