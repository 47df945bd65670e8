// Reserving a part of a generator's stream.
#pragma once

#include <tenon/generator.h>

namespace tenon {

/// The key of a Philox stream, and the first counter that is ours.
struct PhiloxState {
  uint64_t seed;
  uint64_t offset;
};

/// Advances `generator` past `counters` values of the counter, atomically.
PhiloxState reserve_counters(const Generator& generator, uint64_t counters);

bool same_generator(const Generator& left, const Generator& right);

}  // namespace tenon
