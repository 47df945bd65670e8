// Tensor::index and index_put_, which mix integers, slices and tensors as Python does. The integers
// and slices become a view, and advanced indexing then applies the tensors to that view.
#include <tenon/functions.h>
#include <tenon/indexing.h>

#include <utility>

#include "native/dispatch/entry.h"
#include "native/ops/indexing/indices.h"

namespace tenon {
namespace {

using indexing::TensorIndex;
using native::is_mask;

// Returns how many dimensions of the indexed tensor an item consumes.
int64_t dims_taken(const TensorIndex& item) {
  if (item.is_tensor()) return is_mask(item.tensor()) ? item.tensor().dim() : 1;
  return item.is_integer() || item.is_slice() ? 1 : 0;
}

// A 0-d tensor stands for its value.
TensorIndex simplified(const TensorIndex& item) {
  if (!item.is_tensor() || item.tensor().dim() > 0 || item.tensor().is_floating_point())
    return item;
  return is_mask(item.tensor()) ? TensorIndex(item.tensor().item<bool>())
                                : TensorIndex(item.tensor().item<int64_t>());
}

// Splits a list of items into a view, and the index tensors that remain to be applied to it.
struct Indexed {
  Indexed(const Tensor& self, ArrayRef<TensorIndex> items) : view(self.alias()) {
    int64_t spare = self.dim();
    for (const TensorIndex& item : items) spare -= dims_taken(item);
    TENON_CHECK(spare >= 0, "expected indices for at most {} dimensions, got {}", self.dim(),
                self.dim() - spare);
    for (const TensorIndex& given : items) {
      const TensorIndex item = simplified(given);
      if (item.is_integer()) {
        view = view.select(dim_, item.integer());
      } else if (item.is_tensor()) {
        add(item.tensor(), dims_taken(item));
      } else if (item.is_ellipsis()) {
        skip(std::exchange(spare, 0));
      } else if (item.is_slice()) {
        view = view.slice(dim_, item.slice().start(), item.slice().stop(), item.slice().step());
        skip(1);
      } else if (item.is_none()) {
        view = view.unsqueeze(dim_);
        skip(1);
      } else {  // A bool adds a dimension, and selects all of it or none.
        view = view.unsqueeze(dim_);
        add(self.new_zeros(item.boolean() ? 1 : 0, kLong), 1);
      }
    }
    while (!tensors.empty() && !tensors.back()) tensors.pop_back();
  }

  Tensor view;
  std::vector<std::optional<Tensor>> tensors;

 private:
  void add(const Tensor& tensor, int64_t dims) {
    tensors.emplace_back(tensor);
    dim_ += dims;
  }

  void skip(int64_t dims) {
    tensors.resize(tensors.size() + dims);
    dim_ += dims;
  }

  int64_t dim_ = 0;
};

}  // namespace

TensorIndex::TensorIndex(const char* ellipsis) : kind_(kEllipsis) {
  TENON_CHECK(std::string_view(ellipsis) == "...", R"(index: expected "...", got "{}")", ellipsis);
}

Tensor Tensor::index(ArrayRef<TensorIndex> indices) const try {
  const Indexed indexed(*this, indices);
  return indexed.tensors.empty() ? indexed.view : tenon::index(indexed.view, indexed.tensors);
} catch (...) {
  native::rethrow_from("index");
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Tensor& values) const try {
  const Indexed indexed(*this, indices);
  Tensor source = values;
  while (source.dim() > 0 && source.size(0) == 1) source = source[0];
  if (indexed.tensors.empty()) {
    indexed.view.copy_(source);
  } else {
    tenon::index_put_(indexed.view, indexed.tensors, source);
  }
  return const_cast<Tensor&>(*this);
} catch (...) {
  native::rethrow_from("index_put_");
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Scalar& value) const {
  return index_put_(indices, scalar_tensor(value, scalar_type()));
}

}  // namespace tenon
