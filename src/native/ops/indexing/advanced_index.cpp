// Indexing by a list of tensors, as in NumPy.
#include <tenon/functions.h>

#include "core/overlap.h"
#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/pointwise.h"
#include "native/engines/assertions.h"
#include "native/engines/gather_scatter.h"
#include "native/ops/indexing/indices.h"

namespace tenon::native {
namespace {

using IndexList = ArrayRef<std::optional<Tensor>>;

void check_mask_fits(const Tensor& mask, const Tensor& self, int64_t dim) {
  TENON_CHECK(dim + mask.dim() <= self.dim() && mask.sizes() == self.sizes().slice(dim, mask.dim()),
              "expected a mask that matches shape {} from dim {}, got shape {}", self.sizes(), dim,
              mask.sizes());
}

// Describes the elements that a list of indices selects. In the selected shape, the indices'
// broadcast shape replaces the indexed dimensions if they are adjacent. Otherwise it comes first.
class Selection {
 public:
  Selection(const char* name, const Tensor& self, IndexList indices) : name_(name) {
    int64_t dim = 0;
    for (const std::optional<Tensor>& given : indices) {
      const Tensor& index = or_undefined(given);
      if (index.defined() && is_mask(index)) {
        check_mask_fits(index, self, dim);
        for (const Tensor& positions : index.nonzero().unbind(1)) add(self, dim++, positions);
        continue;
      }
      TENON_CHECK(dim < self.dim(), "expected at most {} indices for shape {}, got more",
                  self.dim(), self.sizes());
      if (index.defined()) add(self, dim, index);
      ++dim;
    }
    TENON_CHECK(!dims_.empty(), "expected at least one tensor among indices");
    const bool are_adjacent = dims_.back() - dims_[0] + 1 == std::ssize(dims_);
    first_dim_ = are_adjacent ? dims_[0] : 0;
  }

  Shape shape(const Tensor& self) const { return spliced(self.sizes(), index_shape_); }

  // Returns the strides that ATen gives the result of `index`.
  Shape result_strides(const Tensor& self) const {
    std::vector<Tensor> operands{table(self)};
    for (size_t i = 0; i < indices_.size() && operands.size() < kMaxArity; ++i)
      operands.push_back(padded(indices_[i].expand(index_shape_), self));
    SmallVector<const Tensor*, kMaxArity> pointers;
    for (const Tensor& operand : operands) pointers.push_back(&operand);
    return pointwise_strides(shape(self), pointers, /*has_numbers=*/false);
  }

  // Pairs each element of `dense`, which has the selected shape, with its element of `self`.
  // More indices than the engine takes are first combined into one tensor of offsets.
  Indexing pair(const Tensor& dense, const Tensor& self, bool gathers = false) const {
    const bool takes_two = gathers && self.is_cuda() && indices_.size() == 2 &&
                           indices_[0].sizes() == indices_[1].sizes() &&
                           has_strides(indices_[1], indices_[0].strides());
    if (indices_.size() == 1 || takes_two) {
      return {.name = name_,
              .dense = dense,
              .table = table(self),
              .index = padded(indices_[0], self),
              .size = self.size(dims_[0]),
              .stride = self.stride(dims_[0]),
              .wraps = true,
              .second = takes_two ? Indexing::Second{indices_[1], self.size(dims_[1]),
                                                     self.stride(dims_[1])}
                                  : Indexing::Second{}};
    }
    const Tensor offsets = self.new_empty(index_shape_, kLong);
    int64_t reach = 1;
    for (size_t i = 0; i < indices_.size(); ++i) {
      const int64_t size = self.size(dims_[i]);
      add_offsets(name_, indices_[i].expand(index_shape_).contiguous(), size, self.stride(dims_[i]),
                  offsets, i == 0);
      reach += std::max<int64_t>(size - 1, 0) * self.stride(dims_[i]);
    }
    return {.name = name_,
            .dense = dense,
            .table = table(self),
            .index = padded(offsets, self),
            .size = reach,
            .stride = 1};
  }

 private:
  void add(const Tensor& self, int64_t dim, const Tensor& index) {
    check_index_dtype("indices", index);
    TENON_CHECK(index.is_cpu() || index.device() == self.device(),
                "expected indices on the cpu or on {} like self, got them on {}", self.device(),
                index.device());
    const Shape before = index_shape_;
    TENON_CHECK(broadcast_into(index_shape_, index.sizes()),
                "expected indices that broadcast together, got shapes {} and {}", before,
                index.sizes());
    dims_.push_back(dim);
    indices_.push_back(index.to(self.device()));
  }

  // Returns `values` without the indexed dimensions, and with `middle` where the indices' shape
  // goes.
  Shape spliced(IntArrayRef values, IntArrayRef middle) const {
    Shape rest(values);
    for (size_t i = dims_.size(); i-- > 0;) rest.erase(dims_[i]);
    for (size_t i = 0; i < middle.size(); ++i) rest.insert(first_dim_ + i, middle[i]);
    return rest;
  }

  // Views `self` in the selected shape, with every index at 0.
  Tensor table(const Tensor& self) const {
    return make_view(self, shape(self), spliced(self.strides(), Shape(index_shape_.size(), 0)));
  }

  // Appends dimensions of size 1 to an index, so that it broadcasts to the selected shape.
  Tensor padded(Tensor index, const Tensor& self) const {
    for (int64_t left = self.dim() - std::ssize(dims_) - first_dim_; left > 0; --left)
      index = index.unsqueeze(-1);
    return index;
  }

  const char* name_;
  Shape dims_;
  std::vector<Tensor> indices_;
  Shape index_shape_;
  int64_t first_dim_ = 0;  // The indices' shape starts here in the selected shape.
};

// `values` has one dimension that counts the mask's true elements, or broadcasts along it. This
// replaces that dimension by the mask's dimensions, so that each value lies at its true element.
Tensor expand_under_mask(const Tensor& mask, const Tensor& self, int64_t dim,
                         const Tensor& values) {
  Shape selected(self.sizes());
  for (int64_t merged = 0; merged < mask.dim(); ++merged) selected.erase(dim);
  const int64_t dim_from_end = dim - std::ssize(selected) - 1;
  const int64_t count = values.dim() < -dim_from_end ? 1 : values.size(dim_from_end);
  selected.insert(dim, count);
  TENON_CHECK(broadcasts_to(values.sizes(), selected),
              "expected values to broadcast to the selected shape {}, got shape {}", selected,
              values.sizes());
  const Tensor rows = values.expand(selected);
  if (count == 1) return rows.unflatten(dim, Shape(mask.dim(), 1));
  require(mask.sum().eq(count), "index_put", "expected values for each true element of the mask");
  if (count == 0) return self;
  const Tensor ranks = mask.flatten().cumsum(0).clamp_(1, count).sub_(1);
  return rows.index_select(dim, ranks).unflatten(dim, mask.sizes());
}

// Writing under a single mask needs no list of its true elements, and so no wait for a GPU. The
// CPU makes that list, which is faster for a sparse mask, unless there is only one value.
bool try_put_under_mask(const Tensor& self, IndexList indices, const Tensor& values,
                        bool accumulate) {
  const auto given = [](const std::optional<Tensor>& index) {
    return or_undefined(index).defined();
  };
  const auto* first = std::find_if(indices.begin(), indices.end(), given);
  if (first == indices.end() || first != &indices.back()) return false;
  if (!is_mask(**first) || (*first)->device() != self.device()) return false;
  const Tensor mask = (*first)->to(kBool);
  const bool fills = values.dim() == 0 && !accumulate;
  if (!fills && (self.is_cpu() || mask.dim() == 0)) return false;
  const int64_t dim = first - indices.begin();
  check_mask_fits(mask, self, dim);
  Tensor chosen = mask;
  while (dim + chosen.dim() < self.dim()) chosen = chosen.unsqueeze(-1);
  if (fills) {
    self.masked_fill_(chosen, values);
  } else {
    const Tensor source = expand_under_mask(mask, self, dim, values.to(self.device()));
    self.copy_(tenon::where(chosen, accumulate ? self.add(source) : source, self));
  }
  return true;
}

// The elements that a mask leaves out may have indices beyond the sizes.
std::vector<std::optional<Tensor>> clamped(const Tensor& self, IndexList indices) {
  std::vector<std::optional<Tensor>> within;
  for (const std::optional<Tensor>& index : indices) {
    const int64_t size = self.size(std::ssize(within));
    within.push_back(or_undefined(index).defined() ? index->clamp(-size, size - 1) : index);
  }
  return within;
}

}  // namespace

Tensor index(const Tensor& self, IndexList indices) {
  const Selection selection("index", self, indices);
  Tensor out = allocate({selection.shape(self), self.scalar_type(), selection.result_strides(self)},
                        self.device());
  gather_indexed(selection.pair(out, self, /*gathers=*/true));
  return out;
}

void index_put_(const Tensor& self, IndexList indices, const Tensor& values, bool accumulate) {
  check_same_dtype("values", values, "self", self);
  TENON_CHECK(values.device() == self.device() || is_host_scalar(values),
              "expected values on {} like self, got them on {}", self.device(), values.device());
  check_writable(self, "self");
  if (try_put_under_mask(self, indices, values, accumulate)) return;
  const auto unaliased = [&](const Tensor& tensor) {
    return overlap_between(tensor, self) == Overlap::kNone ? tensor : tensor.clone();
  };
  std::vector<std::optional<Tensor>> own;
  for (const std::optional<Tensor>& index : indices)
    own.push_back(or_undefined(index).defined() ? unaliased(*index) : index);
  const Selection selection("index_put", self, own);
  const Shape shape = selection.shape(self);
  TENON_CHECK(broadcasts_to(values.sizes(), shape),
              "expected values to broadcast to the selected shape {}, got shape {}", shape,
              values.sizes());
  const Combine combine = accumulate ? kernel::kAdd : kernel::kAssign;
  update_widened(self, unaliased(values).to(self.device()), combine,
                 [&](const Tensor& table, const Tensor& source) {
                   scatter_indexed(selection.pair(source.expand(shape), table), combine);
                 });
}

Tensor index_put(const Tensor& self, IndexList indices, const Tensor& values, bool accumulate) {
  Tensor out = self.clone();
  native::index_put_(out, indices, values, accumulate);
  return out;
}

Tensor unsafe_masked_index(const Tensor& self, const Tensor& mask, IndexList indices,
                           const Scalar& fill) {
  if (self.numel() == 0) return self.new_full(Selection("index", self, indices).shape(self), fill);
  return tenon::index(self, clamped(self, indices)).masked_fill(mask.bitwise_not(), fill);
}

Tensor unsafe_masked_index_put(const Tensor& self, const Tensor& mask, IndexList indices,
                               const Tensor& values) {
  if (self.numel() == 0) return self.clone();
  return tenon::index_put(self, clamped(self, indices), values.masked_fill(mask.bitwise_not(), 0),
                          /*accumulate=*/true);
}

}  // namespace tenon::native
