#include "cudnn/descriptor.h"

namespace tenon::cudnn {

Descriptor::Descriptor(cudnnBackendDescriptorType_t kind) {
  cudnnBackendDescriptor_t created = nullptr;
  check(cudnnBackendCreateDescriptor(kind, &created), "cudnnBackendCreateDescriptor");
  native_.reset(created);
}

Descriptor& Descriptor::set(Name name, cudnnBackendAttributeType_t type, size_t count,
                            const void* values) {
  check(cudnnBackendSetAttribute(native(), name, type, static_cast<int64_t>(count), values),
        "cudnnBackendSetAttribute");
  return *this;
}

int64_t Descriptor::get(Name name, cudnnBackendAttributeType_t type, size_t capacity,
                        void* values) const {
  int64_t count = 0;
  check(cudnnBackendGetAttribute(native(), name, type, static_cast<int64_t>(capacity), &count,
                                 values),
        "cudnnBackendGetAttribute");
  return count;
}

}  // namespace tenon::cudnn
