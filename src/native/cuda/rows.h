// The parameters of rows.cu.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

/// See native::Rows.
struct RowProblem {
  const void* input;
  void* out;
  const void* weight;
  const void* bias;
  void* mean;
  void* rstd;
  int64_t rows, length;
  double eps;
};

}  // namespace tenon::kernel
