// The tensor's handle and properties.
#include <utility>

#include "core/tensor_impl.h"

namespace tenon {
namespace {

// Whether the strides grow in channels-last order. Where that is ambiguous, as for sizes
// [N, 1, 1, 1], the answer is no.
bool follows_channels_last(IntArrayRef sizes, IntArrayRef strides) {
  if (strides[1] == 0) return false;
  int64_t least = 0;
  for (const int64_t dim : channels_last_order(sizes.size())) {
    if (sizes[dim] == 0 || strides[dim] < least) return false;
    if (dim == 0 && least == strides[1]) return false;
    least = strides[dim] * sizes[dim];
  }
  return true;
}

// Drops a reference, and returns whether it was the last. A sole holder cannot race with anyone, so
// it skips the atomic decrement.
bool drops_last(std::atomic<int32_t>& references) {
  return references.load(std::memory_order_acquire) == 1 ||
         references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

int64_t existing_dim(int64_t dim, int64_t rank) {
  TENON_CHECK(rank > 0, "expected a tensor with a dim {}, got a scalar", dim);
  return wrap_dim(dim, rank);
}

}  // namespace

TensorImpl::TensorImpl(Storage* shared, ScalarType dtype, Device device)
    : dtype(dtype),
      device(device),
      storage(shared),
      version(shared->version.load(std::memory_order_relaxed)) {
  // No other thread knows a new storage, which saves an atomic addition.
  if (storage->references.load(std::memory_order_relaxed) == 0) {
    storage->references.store(1, std::memory_order_relaxed);
  } else {
    storage->references.fetch_add(1, std::memory_order_relaxed);
  }
}

TensorImpl::~TensorImpl() {
  delete history;
  if (is_saved) [[unlikely]] {
    --storage->saved_references;
  } else if (storage->has_write_log() && storage->references - storage->saved_references == 1) {
    // No tensor is left to read the log, whose nodes may hold the last references to the storage.
    delete storage->write_log.exchange(nullptr);
  }
  if (drops_last(storage->references)) delete storage;
}

void TensorImpl::set_geometry(IntArrayRef new_sizes, IntArrayRef new_strides, int64_t new_offset) {
  TENON_CHECK(new_sizes.size() <= kMaxRank, "expected at most {} dimensions, got {}", kMaxRank,
              new_sizes.size());
  if (sizes.empty() && strides.empty()) {
    sizes.append(new_sizes);
    strides.append(new_strides);
  } else {
    const Shape kept_sizes(new_sizes);  // The arguments may refer to this tensor's own fields.
    strides = Shape(new_strides);
    sizes = kept_sizes;
  }
  offset = new_offset;
  numel = 1;
  contiguous = true;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    contiguous &= sizes[dim] == 1 || strides[dim] == numel;
    numel *= sizes[dim];
  }
  contiguous |= numel == 0;
}

Tensor make_tensor(Memory memory, bool borrowed, IntArrayRef sizes, IntArrayRef strides,
                   ScalarType dtype, Device device) {
  Tensor tensor = TensorImpl::adopt(new TensorImpl(new Storage(memory, borrowed), dtype, device));
  impl(tensor).set_geometry(sizes, strides, 0);
  return tensor;
}

Tensor make_view(const Tensor& base, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  const TensorImpl& source = impl(base);
  source.note_direct_use();
  Tensor view = TensorImpl::adopt(new TensorImpl(source.storage, source.dtype, source.device));
  impl(view).set_geometry(sizes, strides, offset);
  impl(view).conjugated = source.conjugated;
  impl(view).family = source.family;
  return view;
}

Tensor::Tensor(const Tensor& other) : impl_(other.impl_) {
  if (impl_ != nullptr) impl_->references.fetch_add(1, std::memory_order_relaxed);
}

Tensor& Tensor::operator=(const Tensor& other) & { return *this = Tensor(other); }

Tensor& Tensor::operator=(Tensor&& other) & noexcept {
  Tensor taken(std::move(other));
  std::swap(impl_, taken.impl_);
  return *this;
}

void Tensor::reset() noexcept {
  TensorImpl* last = std::exchange(impl_, nullptr);
  if (last != nullptr && drops_last(last->references)) delete last;
}

bool Tensor::is_alias_of(const Tensor& other) const {
  return impl(*this).storage == impl(other).storage;
}

bool Tensor::is_read_only() const { return impl(*this).storage->read_only; }

int64_t Tensor::dim() const { return static_cast<int64_t>(impl(*this).sizes.size()); }
int64_t Tensor::numel() const { return impl(*this).numel; }
IntArrayRef Tensor::sizes() const { return impl(*this).sizes; }
IntArrayRef Tensor::strides() const { return impl(*this).strides; }
int64_t Tensor::size(int64_t dim) const { return sizes()[existing_dim(dim, this->dim())]; }
int64_t Tensor::stride(int64_t dim) const { return strides()[existing_dim(dim, this->dim())]; }
int64_t Tensor::storage_offset() const { return impl(*this).offset; }
ScalarType Tensor::scalar_type() const { return impl(*this).dtype; }
bool Tensor::is_floating_point() const { return isFloatingType(scalar_type()); }
bool Tensor::is_conj() const { return impl(*this).conjugated; }
bool Tensor::is_signed() const { return dtype_range(scalar_type()).lowest < 0; }
size_t Tensor::itemsize() const { return elementSize(scalar_type()); }
Device Tensor::device() const { return impl(*this).device; }
void* Tensor::data_ptr() const { return impl(*this).data(); }

bool Tensor::is_contiguous(MemoryFormat format) const {
  if (format == MemoryFormat::Contiguous || format == MemoryFormat::Preserve) {
    return impl(*this).contiguous;
  }
  const int64_t rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
  return dim() == rank && is_dense(sizes(), strides(), channels_last_order(rank));
}

bool Tensor::is_non_overlapping_and_dense() const {
  if (is_contiguous()) return true;
  const IntArrayRef steps = strides();
  Shape order;
  for (int64_t axis = 0; axis < dim(); ++axis) order.push_back(axis);
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return steps[a] < steps[b]; });
  return is_dense(sizes(), steps, order);
}

MemoryFormat Tensor::suggest_memory_format() const {
  if ((dim() != 4 && dim() != 5) || !follows_channels_last(sizes(), strides())) {
    return MemoryFormat::Contiguous;
  }
  return dim() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

void* Tensor::checked_data(ScalarType expected) const {
  TENON_CHECK(scalar_type() == expected, "data_ptr: expected a tensor of dtype {}, got {}",
              expected, scalar_type());
  return data_ptr();
}

void Tensor::check_packed_accessor(size_t rank, int64_t largest_index) const {
  TENON_CHECK(sizes().size() == rank, "packed_accessor: expected {} dimensions, got sizes {}", rank,
              sizes());
  TENON_CHECK(std::max(numel(), storage_bytes(sizes(), strides(), 0, 1)) <= largest_index,
              "packed_accessor: a tensor of sizes {} needs packed_accessor64", sizes());
}

void Tensor::check_accessor(size_t rank) const {
  TENON_CHECK(is_cpu(), "accessor: expected a tensor on the cpu, got one on {}", device());
  TENON_CHECK(sizes().size() == rank, "accessor: expected {} dimensions, got sizes {}", rank,
              sizes());
}

}  // namespace tenon
