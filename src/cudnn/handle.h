// cuDNN's handles and statuses.
#pragma once

#include <cudnn.h>

#include "core/check.h"

namespace tenon::cudnn {

/// Throws unless the status is success. The message has the call, the status and cuDNN's reason.
void check(cudnnStatus_t status, const char* call);

/// Returns this thread's handle for the current device, set to the current stream.
cudnnHandle_t current_handle();

cudnnDataType_t data_type(ScalarType dtype);

}  // namespace tenon::cudnn
