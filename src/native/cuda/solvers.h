// What the kernels of factorizations.cu and column_solvers.cu share with the host.
#pragma once

#include "native/portable/base.h"

namespace tenon::kernel {

inline constexpr int kMostPanelThreads = 512;
inline constexpr int kColumnThreads = 256;

/// Describes a batch of panels, which are the parts of larger matrices that fit in shared memory.
struct Panels {
  View<3> a;
  View<2> steps;  ///< It receives LU's pivots, or QR's tau.
  View<1> info;   ///< A failure is recorded only where this still holds 0.
  int first;      ///< A panel starts at this row and column of its matrix.
};

/// Returns the elements between a panel's columns in shared memory. An odd number spreads a row
/// over the banks.
constexpr int panel_stride(int rows) { return rows | 1; }

/// Describes work that changes each column of `x` apart from the others.
struct Columns {
  View<3> x;
  View<3> a;      ///< It holds a triangle or reflectors, and is column-major.
  View<2> steps;  ///< It holds tau, or pivots.
  int blocks_per_matrix;
  int first;     ///< The pivots count from this row, which is the first of `x`.
  bool is_unit;  ///< The triangle's diagonal counts as ones.
};

}  // namespace tenon::kernel
