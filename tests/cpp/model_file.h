// Writing .pt2 files without PyTorch.
#pragma once

#include <tenon/tenon.h>

#include <map>
#include <string>

namespace tenon::test {

/// By their names under the archive's root.
void write_archive(const std::string& path, const std::map<std::string, std::string>& entries);

/// A convolution, a ReLU, a mean, a linear layer and a layer norm, for [any, 4, 8, 8].
class SmallModel {
 public:
  SmallModel();
  Program load(const ProgramOptions& options) const;
  /// Operator by operator, on the CPU.
  Tensor operator()(const Tensor& x) const;

 private:
  Tensor filters_, matrix_;
};

}  // namespace tenon::test
