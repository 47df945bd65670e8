// Telling the engines that a call's sizes are unlikely to come again.
#pragma once

#include <tenon/export.h>

namespace tenon::detail {

/// Within this scope, a thread's engines prefer kernels that serve many sizes to the fastest for
/// one.
class TENON_API VaryingSizes {
 public:
  explicit VaryingSizes(bool vary);
  VaryingSizes(const VaryingSizes&) = delete;
  VaryingSizes& operator=(const VaryingSizes&) = delete;
  ~VaryingSizes();

 private:
  bool previous_;
};

bool sizes_vary();

}  // namespace tenon::detail
