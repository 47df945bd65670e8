// Packing sequences of different lengths, step after step, and padding them again.
#include <tenon/from_memory.h>
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/copies.h"
#include "native/ops/recurrent/recurrent.h"

namespace tenon::native {
namespace {

std::vector<int64_t> read_counts(const char* name, const Tensor& counts) {
  TENON_CHECK(counts.dim() == 1 && counts.is_cpu() && counts.scalar_type() == kLong,
              "expected {} to be a vector of int64 on the CPU, got shape {} of {} on {}", name,
              counts.sizes(), counts.dtype(), counts.device());
  const Tensor dense = counts.contiguous();
  return {dense.data_ptr<int64_t>(), dense.data_ptr<int64_t>() + dense.numel()};
}

void check_descending(const char* name, IntArrayRef counts) {
  TENON_CHECK(!counts.empty(), "expected some {}, got none", name);
  for (size_t i = 0; i < counts.size(); ++i) {
    TENON_CHECK(counts[i] > 0 && (i == 0 || counts[i] <= counts[i - 1]),
                "expected {} that are positive and never grow, got {} at index {}", name, counts[i],
                i);
  }
}

// Returns the conjugate partition, which turns the length of each sequence into the batch size of
// each step, and back.
std::vector<int64_t> conjugate(IntArrayRef counts) {
  std::vector<int64_t> result(counts[0]);
  for (int64_t i = 0, above = std::ssize(counts); i < counts[0]; ++i) {
    while (counts[above - 1] <= i) --above;
    result[i] = above;
  }
  return result;
}

// Copies each run of steps with one batch size to the packed rows, or else from them.
void copy_runs(const Tensor& padded, const Tensor& packed, IntArrayRef batch_sizes, bool packs) {
  if (packed.numel() == 0) return;
  std::vector<Copy> copies;
  for (int64_t step = 0, row = 0; step < std::ssize(batch_sizes);) {
    const int64_t batch = batch_sizes[step];
    int64_t count = 1;
    while (step + count < std::ssize(batch_sizes) && batch_sizes[step + count] == batch) ++count;
    const Tensor steps = padded.narrow(0, step, count).narrow(1, 0, batch);
    const Tensor rows = packed.narrow(0, row, count * batch).unflatten(0, {count, batch});
    copies.push_back(packs ? Copy{rows, steps} : Copy{steps, rows});
    step += count;
    row += count * batch;
  }
  copy_all(copies);
}

Tensor unpack(const Tensor& data, IntArrayRef batch_sizes, int64_t steps, const Scalar& padding,
              bool batch_first) {
  TENON_CHECK(steps >= std::ssize(batch_sizes),
              "expected room for the {} steps of the longest sequence, got {}", batch_sizes.size(),
              steps);
  Shape shape{steps, batch_sizes[0]};
  shape.append(data.sizes().slice(1));
  const Tensor padded = data.new_full(shape, padding);
  copy_runs(padded, data, batch_sizes, /*packs=*/false);
  return batch_first ? padded.transpose(0, 1) : padded;
}

}  // namespace

void check_batch_sizes(IntArrayRef batch_sizes, const Tensor& rows) {
  check_descending("batch_sizes", batch_sizes);
  int64_t left = rows.size(0);
  for (const int64_t batch : batch_sizes) {
    if (left < 0) break;  // Going on could overflow.
    left -= batch;
  }
  TENON_CHECK(left == 0, "expected batch_sizes that add up to the {} packed rows", rows.size(0));
}

std::vector<int64_t> read_batch_sizes(const Tensor& batch_sizes, const Tensor& rows) {
  std::vector<int64_t> sizes = read_counts("batch_sizes", batch_sizes);
  check_batch_sizes(sizes, rows);
  return sizes;
}

std::tuple<Tensor, Tensor> pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                                bool batch_first) {
  const std::vector<int64_t> counts = read_counts("lengths", lengths);
  check_descending("lengths", counts);
  TENON_CHECK(input.dim() >= 2, "expected an input of steps and sequences, got shape {}",
              input.sizes());
  const Tensor padded = batch_first ? input.transpose(0, 1) : input;
  TENON_CHECK(std::ssize(counts) == padded.size(1) && counts[0] <= padded.size(0),
              "expected {} lengths of at most {}, got {} of up to {}", padded.size(1),
              padded.size(0), counts.size(), counts[0]);
  const std::vector<int64_t> batch_sizes = conjugate(counts);
  Shape shape(padded.sizes().slice(1));
  shape[0] = lengths.sum().item<int64_t>();
  const Tensor packed = input.new_empty(shape);
  copy_runs(padded, packed, batch_sizes, /*packs=*/true);
  return {packed, tenon::tensor(batch_sizes)};
}

std::tuple<Tensor, Tensor> pad_packed_sequence(const Tensor& data, const Tensor& batch_sizes,
                                               bool batch_first, const Scalar& padding_value,
                                               int64_t total_length) {
  const std::vector<int64_t> sizes = read_batch_sizes(batch_sizes, data);
  return {unpack(data, sizes, total_length > 0 ? total_length : std::ssize(sizes), padding_value,
                 batch_first),
          tenon::tensor(conjugate(sizes))};
}

Tensor pack_padded_sequence_backward(const Tensor& grad, IntArrayRef input_size,
                                     const Tensor& batch_sizes, bool batch_first) {
  TENON_CHECK(input_size.size() >= 2, "expected an input_size of steps and sequences, got {}",
              input_size);
  Tensor result = unpack(grad, read_batch_sizes(batch_sizes, grad), input_size[batch_first ? 1 : 0],
                         0, batch_first);
  TENON_CHECK(result.sizes() == input_size, "expected an input_size of {}, got {}", result.sizes(),
              input_size);
  return result;
}

}  // namespace tenon::native
