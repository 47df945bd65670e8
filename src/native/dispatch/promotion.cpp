#include "native/dispatch/promotion.h"

#include <tenon/tensor_operators.h>

#include "native/declarations.h"

namespace tenon::native {
namespace {

enum Rank { kDimensioned, kZeroDim, kNumber };

DtypeKind kind_of(ScalarType dtype) { return dtype_info(dtype).kind; }

template <class Left, class Right>
ScalarType promote(const Left& left, const Right& right) {
  Promotion promotion;
  promotion.add(left);
  promotion.add(right);
  return promotion.result();
}

}  // namespace

void Promotion::add(int rank, ScalarType dtype) {
  if (rank == kNumber && dtype == kDouble) dtype = kFloat;
  if (rank == kNumber && dtype == kComplexDouble) dtype = kComplexFloat;
  by_rank_[rank] = by_rank_[rank] ? promoteTypes(*by_rank_[rank], dtype) : dtype;
}

void Promotion::add(const Tensor& tensor) {
  const TensorImpl& fields = impl(tensor);
  add(!fields.sizes.empty()   ? kDimensioned
      : fields.wrapped_number ? kNumber
                              : kZeroDim,
      fields.dtype);
}

void Promotion::add(const Scalar& number) { add(kNumber, number.type()); }

ScalarType Promotion::result() const {
  ScalarType result = kBool;
  for (const std::optional<ScalarType>& dtype : by_rank_) {
    if (!dtype || kind_of(*dtype) <= kind_of(result)) continue;
    // A complex operand of a lower rank keeps the precision of the floating ones.
    result = isFloatingType(result) ? toComplexType(result) : *dtype;
  }
  return result;
}

ScalarType result_type(const Tensor& tensor, const Tensor& other) { return promote(tensor, other); }
ScalarType result_type(const Tensor& tensor, const Scalar& other) { return promote(tensor, other); }
ScalarType result_type(const Scalar& scalar1, const Scalar& scalar2) {
  return promote(scalar1, scalar2);
}
ScalarType result_type(const Scalar& scalar, const Tensor& tensor) {
  return promote(scalar, tensor);
}

ScalarType promote_types(ScalarType type1, ScalarType type2) { return promoteTypes(type1, type2); }

}  // namespace tenon::native

tenon::Tensor tenon::wrapped_scalar_tensor(const Scalar& value) {
  Tensor tensor = native::allocate({.dtype = value.type()}, kCPU);
  visit_dtype<dtype_set(kBool, kLong, kDouble, kComplexDouble)>(value.type(), [&]<class T>(T) {
    *tensor.data_ptr<T>() = narrowed(value, value.type()).to<T>();
  });
  impl(tensor).wrapped_number = true;
  impl(tensor).wrapped_unsigned = value.isUnsigned();
  return tensor;
}
