#include <tenon/grad_mode.h>
#include <tenon/parallel.h>

#include "core/parallel.h"

namespace tenon {

void detail::run_in_parallel(int64_t count, int64_t grain,
                             void (*call)(const void*, int64_t, int64_t), const void* work) {
  const bool records = GradMode::is_enabled();
  parallel_for(count, std::max<int64_t>(grain, 1), [&](int64_t begin, int64_t end) {
    const AutoGradMode mode(records);
    call(work, begin, end);
  });
}

}  // namespace tenon
