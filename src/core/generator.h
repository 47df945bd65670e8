// Reserving a part of a generator's stream.
#pragma once

#include <tenon/generator.h>

namespace tenon {

/// Holds the key of a Philox stream, and a value of its counter.
struct PhiloxState {
  uint64_t seed;
  uint64_t offset;
};

/// Advances `generator` past `counters` values of the counter, atomically. Returns the state from
/// before, so those values are the caller's to use.
PhiloxState reserve_counters(const Generator& generator, uint64_t counters);

/// Whether two handles share their state.
bool same_generator(const Generator& left, const Generator& right);

}  // namespace tenon
