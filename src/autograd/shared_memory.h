// Passing gradients between views of one storage, by the addresses of their elements.
#pragma once

#include "autograd/metadata.h"

namespace tenon::autograd {

/// Whether two of a view's elements may have one address.
bool may_overlap_itself(const Metadata& view);

/// Is a range of a storage. A *flat* tensor has a real number for each place in the range, so a
/// complex element takes two.
class AddressRange {
 public:
  explicit AddressRange(const Metadata& view);
  void include(const Metadata& view);

  /// Whether two views hold one kind of real number, in ranges that meet.
  static bool may_meet(const Metadata& one, const Metadata& other);

  /// Returns a flat tensor with the sum of the `values` that `view` has at each address.
  Tensor summed(const Tensor& values, const Metadata& view) const;
  /// Returns a flat tensor with the number of elements that `view` has at each address.
  Tensor counts(const Metadata& view) const;
  /// Returns the elements that `view` shows of a flat tensor.
  Tensor read(const Tensor& flat, const Metadata& view) const;
  /// Views the same places as real numbers, with a last dimension for a complex view's parts.
  Tensor parts(const Tensor& flat, const Metadata& view) const;
  /// Returns `values`, with 0 wherever the flat `mask` is.
  Tensor masked(const Tensor& values, const Tensor& mask, const Metadata& view) const;

 private:
  /// Lists the place in a flat tensor of each of the view's real numbers.
  Tensor places_of(const Metadata& view) const;

  int64_t begin_, end_;
};

}  // namespace tenon::autograd
