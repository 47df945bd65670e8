#include "native/engines/assertions.h"

#include "native/dispatch/entry.h"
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

void require_within(TensorList tensors, double low, double high, const char* name,
                    const char* message) {
  const Tensor& model = is_host_scalar(tensors[0]) ? tensors.back() : tensors[0];
  KernelProgram program(model.sizes(), ~uint64_t{0},
                        model.scalar_type() == kDouble ? kDouble : kFloat, model.device());
  KernelValue is_outside = 0;
  for (const Tensor& values : tensors) {
    const KernelValue x = program.load(values.requires_grad() ? values.detach() : values);
    is_outside = select(at_most(low, x), select(high < x, 1, is_outside), 1);
  }
  const Tensor holds = model.new_empty({}, kBool);
  program.store(holds, row_max(is_outside) < 1);
  program.run();
  require(holds, name, message);
}

}  // namespace tenon::native
