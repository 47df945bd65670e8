// Products with 2:4 sparsity. In a build without cuSPARSELt, the first two throw.
#pragma once

#include "core/problems/sparse_product.h"

namespace tenon::native {

/// Returns the compressed form of a contiguous matrix on a GPU, with as many rows.
Tensor cusparselt_compress(const Tensor& matrix);
void cusparselt_multiply(const SparseProduct& product);

/// Loads the library, and returns its version and its path. Both are empty if that fails.
std::pair<std::string, std::string> cusparselt_version_and_path();

}  // namespace tenon::native
