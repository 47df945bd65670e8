// float32 attention for a few queries, with the lanes along the features. The queries that share a
// key head take each block of keys in turn, so the keys leave memory once.
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "native/engines/flash_attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/token_attention.cpp"
#include <hwy/foreach_target.h>

#include "native/cpu/lane_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

constexpr int64_t kKeyBlock = 64;

// Holds the running softmax of one query.
class Query {
 public:
  Query(const Attention& p, int64_t batch, int64_t head, int64_t row)
      : p_(p),
        batch_(batch),
        head_(head),
        row_(row),
        query_(start_of(p.query, head, row)),
        out_(start_of(p.out, head, row)) {
    const int64_t key_head = head / (p.query.size(1) / p.key.size(1));
    keys_ = start_of(p.key, key_head, 0);
    values_ = start_of(p.value, key_head, 0);
    std::fill_n(out_, p.out.size(3), 0.0F);
  }

  void attend(int64_t first) {
    const int64_t count = std::min(
        kKeyBlock, (p_.causal ? std::min(row_ + 1, p_.key.size(2)) : p_.key.size(2)) - first);
    if (count <= 0) return;
    alignas(64) float scores[kKeyBlock];
    score(first, count, scores);
    if (p_.mask.defined()) apply_mask(first, count, scores);
    std::fill(scores + count, scores + kKeyBlock, -infinity());
    V largest(top_), sum(0);
    for (int64_t i = 0; i < kKeyBlock; i += V::kLanes)
      largest = where(V::load(scores + i) > largest, V::load(scores + i), largest);
    const float top = hn::GetLane(hn::MaxOfLanes(V::Tag(), largest.raw)),
                base = top == -infinity() ? 0 : top;
    for (int64_t i = 0; i < kKeyBlock; i += V::kLanes) {
      const V weights = power_of_two((V::load(scores + i) - V(base)) * V(1.4426950408889634));
      weights.store(scores + i);
      sum = sum + weights;
    }
    const float shrink = std::exp(std::exchange(top_, top) - base);
    total_ = total_ * shrink + sum_of(sum);
    int64_t feature = 0;
    for (; feature + 4 * V::kLanes <= p_.out.size(3); feature += 4 * V::kLanes)
      add_values<4>(first, count, scores, shrink, feature);
    for (; feature < p_.out.size(3); feature += V::kLanes)
      add_values<1>(first, count, scores, shrink, feature);
  }

  // A query that sees no key gives zeros.
  void finish() const {
    const V factor(total_ == 0 ? 0 : 1 / total_);
    for (int64_t i = 0; i < p_.out.size(3); i += V::kLanes)
      (V::load(out_ + i) * factor).store(out_ + i);
    if (p_.logsumexp.defined())
      *start_of(p_.logsumexp, head_, row_) = total_ == 0 ? 0 : top_ + std::log(total_);
  }

 private:
  template <class T = float>
  T* start_of(const Tensor& tensor, int64_t head, int64_t row) const {
    return tensor.data_ptr<T>() + batch_ * tensor.stride(0) + head * tensor.stride(1) +
           row * tensor.stride(2);
  }

  void score(int64_t first, int64_t count, float* scores) const {
    const int64_t stride = p_.key.stride(2), size = p_.key.size(3);
    const V scale(p_.scale);
    for (int64_t i = 0; i < count; i += V::kLanes) {
      Raw sums[V::kLanes];
#pragma GCC unroll 16
      for (Raw& sum : sums) sum = V(0).raw;
      for (int64_t feature = 0; feature < size; feature += V::kLanes) {
        const V query = V::load(query_ + feature) * scale;
#pragma GCC unroll 16
        for (int key = 0; key < V::kLanes; ++key) {
          const float* const from =
              keys_ + (first + std::min(i + key, count - 1)) * stride + feature;
          prefetch(from + kKeyBlock * stride);
          sums[key] = hn::MulAdd(query.raw, V::load(from).raw, sums[key]);
        }
      }
      store_totals(sums, scores + i);
    }
  }

  void apply_mask(int64_t first, int64_t count, float* scores) const {
    const int64_t stride = p_.mask.stride(3);
    if (p_.mask.scalar_type() == kBool) {
      const bool* const visible = start_of<bool>(p_.mask, head_, row_) + first * stride;
      for (int64_t i = 0; i < count; ++i) scores[i] = visible[i * stride] ? scores[i] : -infinity();
    } else {
      const float* const bias = start_of(p_.mask, head_, row_) + first * stride;
      for (int64_t i = 0; i < count; ++i) scores[i] += bias[i * stride];
    }
  }

  template <int kWidth>
  void add_values(int64_t first, int64_t count, const float* weights, float shrink,
                  int64_t feature) const {
    const int64_t stride = p_.value.stride(2);
    Raw sums[kWidth];
    for (Raw& sum : sums) sum = V(0).raw;
    const float* from = values_ + first * stride + feature;
    for (int64_t key = 0; key < count; ++key, from += stride) {
      for (int i = 0; i < kWidth; ++i) {
        prefetch(from + kKeyBlock * stride + i * V::kLanes);
        sums[i] =
            hn::MulAdd(hn::Set(V::Tag(), weights[key]), V::load(from + i * V::kLanes).raw, sums[i]);
      }
    }
    for (int i = 0; i < kWidth; ++i) {
      float* const to = out_ + feature + i * V::kLanes;
      (V::load(to) * V(shrink) + V(sums[i])).store(to);
    }
  }

  const Attention& p_;
  const int64_t batch_, head_, row_;
  const float *query_, *keys_, *values_;
  float* out_;
  float top_ = -infinity(), total_ = 0;
};

void attend_few(const Attention& p) {
  const int64_t heads = p.query.size(1), rows = p.query.size(2),
                per_group = heads / p.key.size(1) * rows;
  parallel_for(p.query.size(0) * heads * rows, grain_for(p.key.size(2) * p.key.size(3)),
               [&](int64_t begin, int64_t end) {
                 std::vector<Query> group;
                 for (int64_t i = begin; i < end; group.clear()) {
                   do {
                     group.emplace_back(p, i / rows / heads, i / rows % heads, i % rows);
                   } while (++i < end && i % per_group != 0);
                   for (int64_t first = 0; first < p.key.size(2); first += kKeyBlock) {
                     for (Query& query : group) query.attend(first);
                   }
                   for (const Query& query : group) query.finish();
                 }
               });
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(attend_few);

void attend_few_queries_cpu(const Attention& problem) { HWY_DYNAMIC_DISPATCH(attend_few)(problem); }

}  // namespace tenon::native
#endif
