// Calling LAPACK's Fortran routines, in any of the four dtypes, on each matrix of a batch.
#pragma once

#include <vector>

#include "core/function_ref.h"
#include "core/tensor_impl.h"

/// Defines `name(dtype)`, which returns one of the routines s`real`, d`real`, c`complex` and
/// z`complex`. Their parameters are all addresses, which call() supplies.
#define TENON_LAPACK_ROUTINE(name, real, complex)                                            \
  extern "C" void s##real##_(), d##real##_(), c##complex##_(), z##complex##_();              \
  static Routine name(ScalarType dtype) {                                                    \
    if (isComplexType(dtype)) return dtype == kComplexFloat ? c##complex##_ : z##complex##_; \
    return dtype == kFloat ? s##real##_ : d##real##_;                                        \
  }

namespace tenon::native::lapack {

using Routine = void (*)();

inline const void* address_of(const void* address) { return address; }
inline const void* address_of(const int& number) { return &number; }
inline const void* address_of(const char& letter) { return &letter; }
void address_of(int64_t) = delete;

/// Fortran also takes the length of each string, last. Lengths that a routine lacks do no harm.
template <class... Arguments>
void call(Routine routine, const Arguments&... arguments) {
  using Exact = void (*)(decltype(address_of(arguments))..., size_t, size_t, size_t, size_t);
  reinterpret_cast<Exact>(routine)(address_of(arguments)..., 1, 1, 1, 1);
}

/// Returns a size as LAPACK takes it. Throws if it does not fit.
int narrow_size(int64_t size);
inline int rows_of(const Tensor& matrix) { return narrow_size(matrix.size(-2)); }
inline int columns_of(const Tensor& matrix) { return narrow_size(matrix.size(-1)); }
/// Returns the distance between the columns.
int leading_of(const Tensor& matrix);

/// Holds the scratch arrays that one thread keeps for all its matrices.
class Workspace {
 public:
  struct Array {
    void* data() { return words.data(); }

    int size = -1;  ///< A routine that is given -1 only stores the size that it needs.
    std::vector<Complex<double>> words = {0};
  };

  explicit Workspace(ScalarType dtype) : dtype_(dtype) {}

  /// Calls `work`, after a first call that asks for the sizes. The real and the integer array get
  /// at least the sizes given, for the routines that do not state them.
  void run(FunctionRef<void()> work, int64_t least_reals = 0, int64_t least_integers = 0);

  Array elements, reals, integers;
  int info = 0;

 private:
  ScalarType dtype_;
};

struct Batched {
  const Tensor& tensor;  ///< An undefined one gets null addresses.
  int rank;              ///< This many last dimensions belong to each member of the batch.
  bool is_written = true;
};

/// Calls `work(addresses, workspace)`, in parallel, for each member of the first operand's batch.
void for_each_matrix(ArrayRef<Batched> operands, FunctionRef<void(void* const*, Workspace&)> work);

}  // namespace tenon::native::lapack
