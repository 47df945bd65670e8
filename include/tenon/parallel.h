// Running your own loops on Tenon's threads.
#pragma once

#include <tenon/export.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tenon {
namespace detail {

TENON_API void run_in_parallel(int64_t count, int64_t grain,
                               void (*call)(const void*, int64_t, int64_t), const void* work);

}  // namespace detail

/// Calls `work(first, last)` on disjoint parts of [begin, end), each of about `grain` items or
/// more. The threads take the caller's GradMode. An exception from a part is rethrown.
template <class Work>
void parallel_for(int64_t begin, int64_t end, int64_t grain, const Work& work) {
  const auto shifted = [&](int64_t first, int64_t last) { work(begin + first, begin + last); };
  const auto call = [](const void* erased, int64_t first, int64_t last) {
    (*static_cast<const decltype(shifted)*>(erased))(first, last);
  };
  if (begin < end) detail::run_in_parallel(end - begin, grain, call, &shifted);
}

/// Joins `reduce(first, last, identity)` of such parts, in order. The parts do not depend on the
/// number of threads, so neither does the result.
template <class T, class Reduce, class Join>
T parallel_reduce(int64_t begin, int64_t end, int64_t grain, T identity, const Reduce& reduce,
                  const Join& join) {
  struct Part {
    T value;
  };
  const int64_t length = std::max({grain, (end - begin) / 256, int64_t{1}});
  std::vector<Part> parts(std::max<int64_t>((end - begin + length - 1) / length, 0), {identity});
  parallel_for(0, std::ssize(parts), 1, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i)
      parts[i].value =
          reduce(begin + i * length, std::min(begin + (i + 1) * length, end), identity);
  });
  for (const Part& part : parts) identity = join(identity, part.value);
  return identity;
}

}  // namespace tenon
