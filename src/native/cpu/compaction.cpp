#include "native/engines/compaction.h"

#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "core/shape.h"

namespace tenon::native {
namespace {

constexpr int64_t kPart = 1 << 14;

// Writes the places of the true flags in a run of at most kPart, and returns their number. Each
// place is written whatever its flag, so there is no branch to mispredict.
int64_t find_places(const uint8_t* flags, int64_t length, uint16_t* places) {
  int64_t count = 0;
  for (int64_t first = 0; first < length; first += 16) {
    uint64_t words[2] = {1, 1};
    if (first + 16 <= length) std::memcpy(words, flags + first, 16);
    if ((words[0] | words[1]) == 0) continue;
    for (int64_t i = first; i < std::min(first + 16, length); ++i) {
      places[count] = static_cast<uint16_t>(i);
      count += flags[i] != 0 ? 1 : 0;
    }
  }
  return count;
}

// Writes the coordinates of the true flags in [begin, end). Those along each dimension are `pitch`
// after those along the one before.
void write_coordinates(const uint8_t* flags, IntArrayRef sizes, int64_t begin, int64_t end,
                       int64_t* out, int64_t pitch) {
  const auto last = std::ssize(sizes) - 1;
  Shape at(sizes.size(), 0);
  for (int64_t dim = last, rest = begin; dim >= 0; rest /= sizes[dim--])
    at[dim] = rest % sizes[dim];
  uint16_t places[kPart + 1];
  while (begin < end) {
    const int64_t length = std::min(end - begin, sizes[last] - at[last]),
                  column = std::exchange(at[last], 0);
    const int64_t count = find_places(flags + begin, length, places);
    for (int64_t dim = 0; dim < last; ++dim) std::fill_n(out + dim * pitch, count, at[dim]);
    for (int64_t i = 0; i < count; ++i) out[last * pitch + i] = column + places[i];
    out += count;
    begin += length;
    for (int64_t dim = last; dim-- > 0 && ++at[dim] == sizes[dim];) at[dim] = 0;
  }
}

}  // namespace

Tensor true_coordinates_cpu(const Tensor& flags) {
  const int64_t count = flags.numel(), parts = ceil_div(count, kPart);
  const auto* bytes = static_cast<const uint8_t*>(flags.data_ptr());
  std::vector<int64_t> starts(parts + 1);
  parallel_for(parts, grain_for(kPart / 8), [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      uint16_t found = 0;
      for (int64_t i = part * kPart; i < std::min((part + 1) * kPart, count); ++i)
        found += bytes[i] != 0 ? 1 : 0;
      starts[part + 1] = found;
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Tensor out = flags.new_empty({flags.dim(), starts.back()}, kLong);
  if (starts.back() == 0) return out;
  parallel_for(parts, grain_for(kPart), [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part)
      write_coordinates(bytes, flags.sizes(), part * kPart, std::min((part + 1) * kPart, count),
                        out.data_ptr<int64_t>() + starts[part], starts.back());
  });
  return out;
}

}  // namespace tenon::native
