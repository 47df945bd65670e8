// Writing at indices along one dimension. Each kernel may be given self as its output.
#include <tenon/functions.h>

#include <cmath>

#include "native/declarations.h"
#include "native/dispatch/entry.h"
#include "native/engines/gather_scatter.h"
#include "native/ops/indexing/indices.h"

namespace tenon::native {
namespace {

// Describes a scatter along one dimension. Calling it combines `source` into `out`.
struct Write {
  const char* name;
  int64_t dim;
  Tensor index;  // It broadcasts to the source.
  Combine combine = kernel::kAssign;
  bool wraps = false;

  void operator()(const Tensor& out, const Tensor& source) const {
    if (index.numel() == 0) return;
    update_widened(out, source, combine, [&](const Tensor& table, const Tensor& values) {
      scatter_indexed(along(name, values, table, dim, index, wraps), combine);
    });
  }

  // Copies `self` to `out`, and then scatters. The indices are checked first, so that an error
  // leaves the caller's `out` as it was.
  void after_copy(const Tensor& self, const Tensor& out, const Tensor& source) const {
    if (!out.is_same(self)) check_index_range(index, with_a_dim(self).size(dim), wraps);
    (*this)(out.copy_(self), source);
  }
};

Tensor repeated(const Tensor& like, const Scalar& value, IntArrayRef sizes) {
  return like.new_full({}, value).expand(sizes);
}

// Returns the corner of `src` that `index` covers.
Tensor covered(const Tensor& src, const Tensor& index) {
  if (index.numel() == 0) return src;
  const Tensor positions = with_a_dim(index);
  return make_view(src, positions.sizes(), with_a_dim(src).strides());
}

// Reads the `reduce` argument of scatter, whose names differ from scatter_reduce's.
Combine legacy_combine(std::string_view reduce) {
  TENON_CHECK(reduce == "add" || reduce == "multiply",
              R"(expected reduce to be "add" or "multiply", got "{}")", reduce);
  return reduce == "add" ? kernel::kAdd : kernel::kMultiply;
}

Combine named_combine(std::string_view reduce) {
  if (reduce == "sum" || reduce == "mean") return kernel::kAdd;
  if (reduce == "amax" || reduce == "max") return kernel::kMaximum;
  if (reduce == "amin" || reduce == "min") return kernel::kMinimum;
  TENON_CHECK(reduce == "prod",
              R"(expected reduce to be "sum", "prod", "mean", "amax" or "amin", got "{}")", reduce);
  return kernel::kMultiply;
}

Scalar identity_of(Combine combine, bool floating) {
  if (combine == kernel::kAdd || combine == kernel::kMultiply)
    return combine == kernel::kAdd ? 0 : 1;
  if (floating) return combine == kernel::kMaximum ? -HUGE_VAL : HUGE_VAL;
  return combine == kernel::kMaximum ? INT64_MIN : INT64_MAX;
}

void reduce_into(Write write, const Tensor& self, const Tensor& source, std::string_view reduce,
                 bool include_self, const Tensor& out) {
  const Tensor table =
      self.to(compute_dtype(self.scalar_type()), /*non_blocking=*/false, /*copy=*/true);
  const Write assign = write;
  write.combine = named_combine(reduce);
  if (!include_self)
    assign(table,
           repeated(table, identity_of(write.combine, table.is_floating_point()), source.sizes()));
  write(table, widened(source));
  if (reduce == "mean") {
    const Tensor counts = tenon::full_like(table, include_self ? 1 : 0, kLong);
    write(counts, repeated(counts, 1, source.sizes()));
    counts.clamp_min_(1);
    if (table.is_floating_point()) {
      table.div_(counts);
    } else {  // As in ATen, an integer sum wraps in self's dtype before it is divided.
      table.copy_(table.to(self.scalar_type())).floor_divide_(counts);
    }
  }
  out.copy_(table);
}

TensorSpec slices_spec(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source) {
  dim = check_index_list(self, dim, index);
  check_same_dtype("source", source, "self", self);
  const Tensor whole = with_a_dim(self);
  Shape shape(whole.sizes());
  shape[dim] = index.numel();
  TENON_CHECK(with_a_dim(source).sizes() == IntArrayRef(shape),
              "expected a source of shape {} for self of shape {} and {} indices, got {}", shape,
              self.sizes(), index.numel(), source.sizes());
  return spec_like(self);
}

}  // namespace

TensorSpec scatter_meta(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  dim = wrap_dim(dim, self.dim());
  value.check_fits(self.scalar_type());
  if (index.numel() > 0) {
    check_index_dtype("index", index);
    check_index_shape(index, "self", self, dim);
    if (self.numel() == 0) check_index_range(index, 0, /*wraps=*/false);
  }
  return spec_like(self);
}

TensorSpec scatter_meta(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  check_same_dtype("src", src, "self", self);
  if (index.numel() > 0) check_index_shape(index, "src", src, nullopt);
  return scatter_meta(self, dim, index, Scalar(0));
}

TensorSpec scatter_meta(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                        std::string_view reduce) {
  legacy_combine(reduce);
  return scatter_meta(self, dim, index, src);
}

TensorSpec scatter_meta(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                        std::string_view reduce) {
  legacy_combine(reduce);
  return scatter_meta(self, dim, index, value);
}

TensorSpec scatter_meta(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                        std::string_view reduce, bool) {
  named_combine(reduce);
  return scatter_meta(self, dim, index, src);
}

void scatter_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                    const Tensor& out) {
  Write{"scatter", dim, index}.after_copy(self, out, covered(src, index));
}

void scatter_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                    const Tensor& out) {
  scatter_kernel(self, dim, index, repeated(self, value, index.sizes()), out);
}

void scatter_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                    std::string_view reduce, const Tensor& out) {
  Write{"scatter", dim, index, legacy_combine(reduce)}.after_copy(self, out, covered(src, index));
}

void scatter_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                    std::string_view reduce, const Tensor& out) {
  scatter_kernel(self, dim, index, repeated(self, value, index.sizes()), reduce, out);
}

void scatter_add_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                        const Tensor& out) {
  Write{"scatter_add", dim, index, kernel::kAdd}.after_copy(self, out, covered(src, index));
}

void scatter_reduce_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                           std::string_view reduce, bool include_self, const Tensor& out) {
  reduce_into({"scatter_reduce", dim, index}, self, covered(src, index), reduce, include_self, out);
}

TensorSpec index_copy_meta(const Tensor& self, int64_t dim, const Tensor& index,
                           const Tensor& source) {
  return slices_spec(self, dim, index, source);
}

void index_copy_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                       const Tensor& out) {
  Write{"index_copy", dim, laid_along(index, dim, self.dim())}.after_copy(self, out, source);
}

TensorSpec index_add_meta(const Tensor& self, int64_t dim, const Tensor& index,
                          const Tensor& source, const Scalar& alpha) {
  alpha.check_fits(self.scalar_type());
  return slices_spec(self, dim, index, source);
}

void index_add_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                      const Scalar& alpha, const Tensor& out) {
  const Scalar factor =
      is_floating_or_complex(self.scalar_type()) ? alpha : narrowed(alpha, self.scalar_type());
  Write{"index_add", dim, laid_along(index, dim, self.dim()), kernel::kAdd}.after_copy(
      self, out, alpha.equal(1) ? source : widened(source).mul(factor));
}

TensorSpec index_reduce_meta(const Tensor& self, int64_t dim, const Tensor& index,
                             const Tensor& source, std::string_view reduce, bool) {
  named_combine(reduce);
  return slices_spec(self, dim, index, source);
}

void index_reduce_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                         std::string_view reduce, bool include_self, const Tensor& out) {
  reduce_into({"index_reduce", dim, laid_along(index, dim, self.dim())}, self, source, reduce,
              include_self, out);
}

TensorSpec index_fill_meta(const Tensor& self, int64_t dim, const Tensor& index,
                           const Scalar& value) {
  check_index_list(self, dim, index);
  value.check_fits(self.scalar_type());
  return spec_like(self, MemoryFormat::Preserve);
}

TensorSpec index_fill_meta(const Tensor& self, int64_t dim, const Tensor& index,
                           const Tensor& value) {
  TENON_CHECK(value.dim() == 0, "expected a 0-d value, got shape {}", value.sizes());
  return index_fill_meta(self, dim, index, Scalar(0));
}

void index_fill_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& value,
                       const Tensor& out) {
  const Tensor whole = with_a_dim(self);
  Shape shape(whole.sizes());
  shape[wrap_dim(dim, self.dim())] = index.numel();
  Write{"index_fill", dim, laid_along(index, dim, self.dim()), kernel::kAssign, /*wraps=*/true}
      .after_copy(self, out, value.to(self.scalar_type()).expand(shape));
}

void index_fill_kernel(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                       const Tensor& out) {
  index_fill_kernel(self, dim, index, self.new_full({}, value), out);
}

TensorSpec put_meta(const Tensor& self, const Tensor& index, const Tensor& source, bool) {
  check_dtype("index", index, dtype_set(kLong));
  check_same_dtype("source", source, "self", self);
  TENON_CHECK(source.numel() == index.numel(),
              "expected a source of {} elements like index, got shape {}", index.numel(),
              source.sizes());
  if (self.numel() == 0) check_index_range(index, 0, /*wraps=*/true);
  return spec_like(self, MemoryFormat::Preserve);
}

void put_kernel(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate,
                const Tensor& out) {
  const Write write{.name = "put",
                    .dim = 0,
                    .index = index.reshape(-1),
                    .combine = accumulate ? kernel::kAdd : kernel::kAssign,
                    .wraps = true};
  if (!out.is_same(self)) check_index_range(index, self.numel(), write.wraps);
  const Tensor dense = contiguous_target(out).copy_(self);
  write(dense.view(-1), source.reshape(-1));
  out.copy_(dense);
}

Tensor one_hot(const Tensor& self, int64_t num_classes) {
  TENON_CHECK(num_classes > 0 || (num_classes == -1 && self.numel() > 0),
              "expected positive num_classes, or -1 with elements to infer it from, got {}",
              num_classes);
  Shape shape(self.sizes());
  shape.push_back(num_classes > 0 ? num_classes
                                  : std::max<int64_t>(self.max().item<int64_t>(), 0) + 1);
  Tensor out = self.new_zeros(shape);
  const Tensor index = self.unsqueeze(-1);
  Write{"one_hot", -1, index}(out, repeated(out, 1, index.sizes()));
  return out;
}

}  // namespace tenon::native
