// NumPy's .npy files, each of which holds one array.
#pragma once

#include <tenon/tensor.h>

#include <string>

/// Takes either byte order, and C's or Fortran's order of elements.
tenon::Tensor load_npy(const std::string& path);

/// Widens a dtype that NumPy lacks to float32. An existing file is replaced only once the new one
/// is whole.
void save_npy(const std::string& path, const tenon::Tensor& tensor);
