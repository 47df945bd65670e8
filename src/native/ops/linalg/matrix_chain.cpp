// The cheapest order for a product of many matrices.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"

namespace tenon::native {
namespace {

// Finds the cheapest cut of each run of neighbouring matrices, from the shorter runs within it.
class MatrixChain {
 public:
  explicit MatrixChain(TensorList matrices)
      : matrices_(matrices), runs_(matrices.size(), std::vector<Run>(matrices.size())) {
    for (size_t first = matrices.size(); first-- > 0;) {
      for (size_t last = first + 1; last < matrices.size(); ++last) plan(first, last);
    }
  }

  Tensor product(size_t first, size_t last) const {
    if (first == last) return matrices_[first];
    const size_t cut = runs_[first][last].cut;
    return product(first, cut - 1).mm(product(cut, last));
  }

 private:
  struct Run {
    double multiplications = 0;
    size_t cut = 0;  // The second factor starts here.
  };

  void plan(size_t first, size_t last) {
    const auto size = [&](size_t i, int dim) {
      return static_cast<double>(matrices_[i].size(dim));
    };
    Run& best = runs_[first][last] = {HUGE_VAL};
    for (size_t cut = last; cut > first; --cut) {
      const double count = runs_[first][cut - 1].multiplications +
                           runs_[cut][last].multiplications +
                           size(first, 0) * size(cut, 0) * size(last, 1);
      // Ties go as in ATen, so that the products are rounded alike.
      if (count < best.multiplications || (count == best.multiplications && matrices_.size() > 3))
        best = {count, cut};
    }
  }

  TensorList matrices_;
  std::vector<std::vector<Run>> runs_;
};

}  // namespace

Tensor linalg_multi_dot(TensorList tensors) {
  TENON_CHECK(tensors.size() >= 2, "expected at least 2 tensors, got {}", tensors.size());
  std::vector<Tensor> matrices = tensors.vec();
  const bool starts_flat = matrices.front().dim() == 1, ends_flat = matrices.back().dim() == 1;
  if (starts_flat) matrices.front() = matrices.front().unsqueeze(0);
  if (ends_flat) matrices.back() = matrices.back().unsqueeze(1);
  for (size_t i = 0; i < matrices.size(); ++i) {
    TENON_CHECK(
        matrices[i].dim() == 2 && (i == 0 || matrices[i].size(0) == matrices[i - 1].size(1)),
        "expected tensor {} to be a matrix that continues the chain, got shape {}", i,
        tensors[i].sizes());
  }
  Tensor out = MatrixChain(matrices).product(0, matrices.size() - 1);
  if (ends_flat) out = out.squeeze(1);
  return starts_flat ? out.squeeze(0) : out;
}

}  // namespace tenon::native
