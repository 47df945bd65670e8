// cuSPARSELt's products, on the current device. engines/cusparselt_wrappers.h describes them.
#pragma once

#include <string>

#include "core/problems/sparse_product.h"

namespace tenon::cusparselt {

Tensor compress(const Tensor& matrix);
void multiply(const SparseProduct& product);
std::pair<std::string, std::string> version_and_path();

}  // namespace tenon::cusparselt
