#include <tenon/compatibility/nested_lists.h>
#include <tenon/functions.h>

#include "core/dtypes.h"

namespace tenon::compatibility {

NestedList::NestedList(std::initializer_list<NestedList> items) : sizes_{std::ssize(items)} {
  for (const NestedList& item : items) {
    TENON_CHECK(item.sizes_ == items.begin()->sizes_,
                "tensor: expected lists of one shape, got {} and {}",
                IntArrayRef(items.begin()->sizes_), IntArrayRef(item.sizes_));
    numbers_.insert(numbers_.end(), item.numbers_.begin(), item.numbers_.end());
  }
  if (items.size() > 0)
    sizes_.insert(sizes_.end(), items.begin()->sizes_.begin(), items.begin()->sizes_.end());
}

Tensor NestedList::to_tensor(TensorOptions options) const {
  ScalarType widest = numbers_.empty() ? kDouble : kBool;
  for (const Scalar& number : numbers_) widest = promoteTypes(widest, number.type());
  const Tensor exact = empty(sizes_, widest);
  const auto fill = [&]<class Number>(Number) {
    std::ranges::transform(numbers_, exact.data_ptr<Number>(), &Scalar::to<Number>);
  };
  if (widest == kBool) fill(bool{});
  if (widest == kLong) fill(int64_t{});
  if (widest == kDouble) fill(double{});
  if (widest == kComplexDouble) fill(Complex<double>{});
  const ScalarType usual = widest == kDouble          ? kFloat
                           : widest == kComplexDouble ? kComplexFloat
                                                      : widest;
  return exact.to(TensorOptions(usual).merge_in(options));
}

}  // namespace tenon::compatibility
