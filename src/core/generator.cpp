#include "core/generator.h"

#include <atomic>

#include "core/os/fork_safe_mutex.h"

namespace tenon {

struct detail::GeneratorImpl {
  static GeneratorImpl& of(const Generator& generator) { return *generator.impl_; }

  PhiloxState state;
  std::atomic<int> references = 1;
  ForkSafeMutex mutex = {};
};

Generator::Generator(uint64_t seed) : impl_(new detail::GeneratorImpl{.state = {seed, 0}}) {}

Generator::Generator(const Generator& other) : impl_(other.impl_) { ++impl_->references; }

Generator& Generator::operator=(Generator other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

Generator::~Generator() {
  if (--impl_->references == 0) delete impl_;
}

void Generator::set_current_seed(uint64_t seed) {
  const std::lock_guard lock(impl_->mutex);
  impl_->state = {seed, 0};
}

void Generator::set_offset(uint64_t offset) {
  const std::lock_guard lock(impl_->mutex);
  impl_->state.offset = offset;
}

uint64_t Generator::current_seed() const { return reserve_counters(*this, 0).seed; }
uint64_t Generator::get_offset() const { return reserve_counters(*this, 0).offset; }

Generator& default_generator() {
  // It is never destroyed, since static destructors may draw from it.
  static auto* const generator = new Generator(0);
  return *generator;
}

void manual_seed(uint64_t seed) { default_generator().set_current_seed(seed); }

PhiloxState reserve_counters(const Generator& generator, uint64_t counters) {
  auto& impl = detail::GeneratorImpl::of(generator);
  const std::lock_guard lock(impl.mutex);
  const PhiloxState first = impl.state;
  impl.state.offset += counters;
  return first;
}

bool same_generator(const Generator& left, const Generator& right) {
  return &detail::GeneratorImpl::of(left) == &detail::GeneratorImpl::of(right);
}

}  // namespace tenon
