// float32 attention with a running softmax. Each lane of a few vectors is one query, so the keys
// and the values are read where they lie, and the softmax never works across lanes.
#include "core/parallel.h"
#include "native/engines/flash_attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

using V = Vec<float>;
// With kRows, the sums fill most of the registers: 32 for AVX-512, and else 16.
constexpr int kVectors = V::kLanes == 16 ? 4 : 2, kRows = 6;
constexpr int64_t kQueries = kVectors * V::kLanes, kKeys = 96;

// A line has one value for each query.
struct alignas(64) Line {
  HWY_INLINE V operator[](int part) const { return V::load(lanes + part * V::kLanes); }
  HWY_INLINE void set(int part, V values) { values.store(lanes + part * V::kLanes); }

  float lanes[kQueries];
};

// out[r] = out[r] * keep + the sum over i of factors[r * down + i * along] * lines[i].
template <int kCount>
HWY_INLINE void combine_rows(const float* factors, int64_t down, int64_t along, const Line* lines,
                             int64_t count, const Line* keep, Line* out) {
  hn::Vec<V::Tag> sums[kCount][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kCount * kVectors; ++i) sums[i / kVectors][i % kVectors] = V(0).raw;
  for (int64_t i = 0; i < count; ++i, factors += along) {
#pragma GCC unroll 32
    for (int j = 0; j < kCount * kVectors; ++j) {
      auto& sum = sums[j / kVectors][j % kVectors];
      sum = hn::MulAdd(hn::Set(V::Tag(), factors[j / kVectors * down]), lines[i][j % kVectors].raw,
                       sum);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < kCount * kVectors; ++i) {
    const int row = i / kVectors, part = i % kVectors;
    out[row].set(part, keep != nullptr ? out[row][part] * (*keep)[part] + V(sums[row][part])
                                       : V(sums[row][part]));
  }
}

HWY_NOINLINE void combine(const float* factors, int64_t down, int64_t along, const Line* lines,
                          int64_t count, const Line* keep, Line* out, int64_t rows) {
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows)
    combine_rows<kRows>(factors + row * down, down, along, lines, count, keep, out + row);
  for (; row + 2 <= rows; row += 2)
    combine_rows<2>(factors + row * down, down, along, lines, count, keep, out + row);
  if (row < rows) combine_rows<1>(factors + row * down, down, along, lines, count, keep, out + row);
}

// Describes one head of a tensor [B, H, rows, columns].
template <class T>
struct Head {
  Head(const Tensor& tensor, int64_t batch, int64_t head)
      : data(tensor.data_ptr<T>() + batch * tensor.stride(0) + head * tensor.stride(1)),
        down(tensor.stride(2)),
        along(tensor.stride(3)) {}

  T& at(int64_t row, int64_t column) const { return data[row * down + column * along]; }

  T* data;
  int64_t down, along;
};

class Block {
 public:
  explicit Block(const Attention& problem)
      : p_(problem),
        queries_(problem.query.size(3)),
        sums_(problem.value.size(3)),
        scores_(kKeys) {}

  void attend(int64_t batch, int64_t head, int64_t first) {
    first_ = first;
    count_ = std::min(kQueries, p_.query.size(2) - first);
    const int64_t key_head = head / (p_.query.size(1) / p_.key.size(1));
    const Head<float> query(p_.query, batch, head), key(p_.key, batch, key_head),
        value(p_.value, batch, key_head);
    const auto scale = static_cast<float>(p_.scale);
    for (int64_t lane = 0; lane < kQueries; ++lane) {
      for (size_t i = 0; i < queries_.size(); ++i)
        queries_[i].lanes[lane] = query.at(row_of(lane), i) * scale;
    }
    std::fill(sums_.begin(), sums_.end(), totals_ = {});
    std::ranges::fill(tops_.lanes, -infinity());
    const int64_t seen = p_.causal ? std::min(p_.key.size(2), first + count_) : p_.key.size(2);
    for (int64_t start = 0; start < seen; start += kKeys) {
      const int64_t keys = std::min(kKeys, seen - start);
      if (are_hidden(batch, head, start, keys)) continue;
      combine(&key.at(start, 0), key.down, key.along, queries_.data(), std::ssize(queries_),
              nullptr, scores_.data(), keys);
      if (p_.mask.defined())
        p_.mask.scalar_type() == kBool ? apply(Head<bool>(p_.mask, batch, head), start, keys)
                                       : apply(Head<float>(p_.mask, batch, head), start, keys);
      for (int64_t later = std::max(start, first + 1); p_.causal && later < start + keys; ++later)
        std::fill_n(scores_[later - start].lanes, later - first, -infinity());
      const Line shrink = weigh(keys);
      combine(&value.at(start, 0), value.along, value.down, scores_.data(), keys, &shrink,
              sums_.data(), std::ssize(sums_));
    }
    finish(batch, head);
  }

 private:
  // Spare lanes repeat the last query.
  int64_t row_of(int64_t lane) const { return first_ + std::min(lane, count_ - 1); }

  // Whether a mask of bools hides these keys from all of the block's queries.
  bool are_hidden(int64_t batch, int64_t head, int64_t start, int64_t keys) const {
    if (!p_.mask.defined() || p_.mask.scalar_type() != kBool) return false;
    const Head<bool> mask(p_.mask, batch, head);
    for (int64_t lane = 0; lane < (mask.down == 0 ? 1 : count_); ++lane) {
      for (int64_t i = 0; i < keys; ++i) {
        if (mask.at(first_ + lane, start + i)) return false;
      }
    }
    return true;
  }

  template <class T>
  void apply(const Head<T>& mask, int64_t start, int64_t keys) {
    // A mask of padding is the same for all the queries.
    for (int64_t i = 0; mask.down == 0 && i < keys; ++i) {
      const T given = mask.at(0, start + i);
      for (int part = 0; part < kVectors; ++part) {
        if constexpr (std::is_same_v<T, bool>) {
          if (!given) scores_[i].set(part, V(-infinity()));
        } else {
          scores_[i].set(part, scores_[i][part] + V(given));
        }
      }
    }
    for (int64_t lane = 0; mask.down != 0 && lane < count_; ++lane) {
      for (int64_t i = 0; i < keys; ++i) {
        const T given = mask.at(first_ + lane, start + i);
        if constexpr (std::is_same_v<T, bool>) {
          if (!given) scores_[i].lanes[lane] = -infinity();
        } else {
          scores_[i].lanes[lane] += given;
        }
      }
    }
  }

  // Turns the scores into weights relative to the new tops. Returns the factors for earlier sums.
  Line weigh(int64_t keys) {
    const V to_binary(1.4426950408889634);
    Line shrink;
    for (int part = 0; part < kVectors; ++part) {
      V top = tops_[part], total(0);
      for (int64_t i = 0; i < keys; ++i) top = where(scores_[i][part] > top, scores_[i][part], top);
      const V base = where(top == V(-infinity()), V(0), top);
      for (int64_t i = 0; i < keys; ++i) {
        scores_[i].set(part, power_of_two((scores_[i][part] - base) * to_binary));
        total = total + scores_[i][part];
      }
      shrink.set(part, power_of_two((tops_[part] - base) * to_binary));
      totals_.set(part, totals_[part] * shrink[part] + total);
      tops_.set(part, top);
    }
    return shrink;
  }

  // A query that sees no key gives zeros.
  void finish(int64_t batch, int64_t head) const {
    const Head<float> out(p_.out, batch, head);
    for (int64_t lane = 0; lane < count_; ++lane) {
      const float total = totals_.lanes[lane], factor = total == 0 ? 0 : 1 / total;
      for (size_t i = 0; i < sums_.size(); ++i)
        out.at(first_ + lane, i) = sums_[i].lanes[lane] * factor;
      if (!p_.logsumexp.defined()) continue;
      p_.logsumexp
          .data_ptr<float>()[(batch * p_.query.size(1) + head) * p_.query.size(2) + first_ + lane] =
          total == 0 ? 0 : tops_.lanes[lane] + std::log(total);
    }
  }

  const Attention& p_;
  int64_t first_ = 0, count_ = 0;
  std::vector<Line> queries_, sums_,
      scores_;  // The first two have a line for each feature, and the last for each key.
  Line tops_ = {}, totals_ = {};
};

void attend_all(const Attention& problem) {
  const int64_t heads = problem.query.size(1), blocks = ceil_div(problem.query.size(2), kQueries);
  parallel_for(problem.query.size(0) * heads * blocks,
               grain_for(problem.key.size(2) * problem.key.size(3) * 8),
               [&](int64_t begin, int64_t end) {
                 Block block(problem);
                 for (int64_t task = begin; task < end; ++task) {
                   // Early and late queries alternate, so that causal work is shared evenly.
                   const int64_t turn = task % blocks,
                                 index = turn % 2 == 0 ? turn / 2 : blocks - 1 - turn / 2;
                   block.attend(task / blocks / heads, task / blocks % heads, index * kQueries);
                 }
               });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(attend_all);

bool try_flash_attention_cpu(const Attention& problem) {
  constexpr int64_t kLeastQueries = 16;  // Fewer leave most lanes idle.
  const bool has_few = problem.query.size(2) < kLeastQueries;
  const bool has_whole_vectors = std::ranges::all_of(
      std::array{&problem.query, &problem.key, &problem.value},
      [](const Tensor* heads) { return heads->size(3) % 16 == 0 && heads->stride(3) == 1; });
  if (compute_dtype(problem.query.scalar_type()) != kFloat || problem.dropout > 0 ||
      (has_few && !has_whole_vectors) ||
      (problem.mask.defined() && is_16_bit_float(problem.mask.scalar_type())))
    return false;
  Attention wide = problem;
  for (Tensor* tensor : {&wide.query, &wide.key, &wide.value, &wide.out})
    *tensor = tensor->to(kFloat);
  if (has_few) {
    attend_few_queries_cpu(wide);
  } else {
    HWY_DYNAMIC_DISPATCH(attend_all)(wide);
  }
  problem.out.copy_(wide.out);
  return true;
}

}  // namespace tenon::native
#endif
