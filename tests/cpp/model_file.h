// Writing .pt2 files without PyTorch.
#pragma once

#include <tenon/tenon.h>

#include <map>
#include <string>

namespace tenon::test {

/// Writes an archive. `entries` maps each file's name under the archive's root to its contents.
void write_archive(const std::string& path, const std::map<std::string, std::string>& entries);

/// This model is a convolution, a ReLU, a mean, a linear layer and a layer norm. Its input is
/// [batch, 4, 8, 8].
class SmallModel {
 public:
  SmallModel();
  Program load(const ProgramOptions& options) const;
  /// Computes the expected result on the CPU, one operator at a time.
  Tensor operator()(const Tensor& x) const;

 private:
  Tensor filters_, matrix_;
};

}  // namespace tenon::test
