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

Descriptor& Descriptor::set_children(Name name, ArrayRef<const Descriptor*> children) {
  std::vector<cudnnBackendDescriptor_t> natives;
  for (const Descriptor* child : children) {
    if (!child->try_finalize()) {
      accepted_ = false;
      return *this;
    }
    natives.push_back(child->native());
  }
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, natives.size(), natives.data());
}

bool Descriptor::try_finalize() const {
  if (!accepted_) accepted_ = cudnnBackendFinalize(native()) == CUDNN_STATUS_SUCCESS;
  return *accepted_;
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
