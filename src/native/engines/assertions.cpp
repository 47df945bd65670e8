#include "native/engines/assertions.h"

#include "native/engines/each.h"
#include "native/engines/kernel_program.h"

namespace tenon::native {

kernel::FaultReporter fault_reporter(Device device, const char* name, const char* format) {
  return {.slot = device.is_cuda() ? cuda::fault_slot(device.index()) : nullptr,
          .format = reinterpret_cast<intptr_t>(format),
          .name = reinterpret_cast<intptr_t>(name)};
}

void require(const Tensor& holds, const char* name, const char* message) {
  if (holds.is_cpu()) {
    TENON_CHECK(holds.all().item<bool>(), "{}", message);
    return;
  }
  const Tensor flags = holds.contiguous();
  Each each(flags);
  each.run(kernel::Require{each.address(flags), fault_reporter(flags.device(), name, message)},
           {flags.numel()});
}

void require_within(const Tensor& values, double low, double high, const char* name,
                    const char* message) {
  KernelProgram program(values.sizes(), ~uint64_t{0},
                        values.scalar_type() == kDouble ? kDouble : kFloat, values.device());
  const KernelValue x = program.load(values);
  const Tensor holds = values.new_empty({}, kBool);
  program.store(holds, row_max(select(at_most(low, x), high < x, 1)) < 1);
  program.run();
  require(holds, name, message);
}

}  // namespace tenon::native
