// Runs a kernel program. program_source.cpp appends the struct `Program`, whose run() spells out
// the passes in terms of the class below.
#include "native/cuda/expression.cuh"
#include "native/cuda/program.h"
#include "native/portable/reducers.h"

namespace tenon::kernel {

template <int kTensors, int kRank>
struct ProgramAxes {
  Divider sizes[kRank];
  int64_t strides[kTensors][kRank];

  TENON_INLINE index_t stride(int tensor, int dim) const {
    return static_cast<index_t>(strides[tensor][dim]);
  }
  TENON_INLINE index_t offset(int tensor, index_t index) const {
    index_t result = 0;
    TENON_UNROLL
    for (int dim = 0; dim + 1 < kRank; ++dim)
      result += sizes[dim].split(index) * stride(tensor, dim);
    return result + index * stride(tensor, kRank - 1);
  }
};

/// The host builds this from 64-bit words.
template <int kOperands, int kTensors, int kRowRank, int kStepRank>
struct ProgramOperands {
  int64_t words[kOperands];  // The tensors' addresses come first, and then the bits of the numbers.
  ProgramAxes<kTensors, kRowRank> rows;
  ProgramAxes<kTensors, kStepRank> steps;
};

/// Gives a thread its share of the work. Each value is a vector of kWidth lanes. With kAlong, those
/// are steps of one row, and a per-row value repeats in them. Otherwise they are rows.
template <class T, bool kAlong, int kWidth, LaneLayout kLayout, class Operands>
class ProgramThread {
 public:
  using Vector = Pack<T, kWidth>;

  TENON_INLINE ProgramThread(const ProgramLaunch& launch, const Operands& operands)
      : launch_(launch), operands_(operands), team_(1 << static_cast<int>(launch.team_bits)) {
    // Adjacent threads take adjacent memory.
    const int bits = static_cast<int>(launch.team_bits);
    const int teams = kProgramThreads >> bits, thread = static_cast<int>(threadIdx.x);
    member_ = kAlong ? thread & (team_ - 1) : thread / teams;
    const int team = kAlong ? thread >> bits : thread & (teams - 1);
    gap_ = !kSpaced ? 1 : kAlong ? team_ : teams;
    row_ = static_cast<index_t>(blockIdx.x) * teams * kRowLanes + team * (kSpaced ? 1 : kRowLanes);
    // A thread past the last row must still take part in the barriers.
    is_active_ = row_ < static_cast<index_t>(launch.rows);
    if (!is_active_) row_ = 0;
  }

  TENON_INLINE index_t first_step() const {
    const index_t shift = kShifted ? operands_.rows.offset(launch_.model, row_) % kWidth : 0;
    return static_cast<index_t>(blockIdx.y) * team_ * kStepLanes +
           member_ * (kSpaced ? 1 : kStepLanes) - shift;
  }
  TENON_INLINE index_t step_stride() const {
    return static_cast<index_t>(gridDim.y) * team_ * kStepLanes;
  }
  /// No step is below the end of a pass whose results an earlier launch left.
  TENON_INLINE index_t end_step(int pass) const {
    return is_active_ && !is_done(pass) ? static_cast<index_t>(launch_.steps) : -kWidth;
  }
  TENON_INLINE bool stops_after(int pass) const {
    return launch_.parts > 1 && launch_.pass == pass;
  }
  TENON_INLINE bool stores_rows() const { return is_active_ && member_ == 0 && blockIdx.y == 0; }

  TENON_INLINE Vector number(int word) const {
    return filled<kWidth>(*reinterpret_cast<const T*>(&operands_.words[word]));
  }

  template <class Element, Access kAccess>
  TENON_INLINE Vector load(int tensor, index_t step) const {
    const Element* const data = reinterpret_cast<const Element*>(operands_.words[tensor]);
    if constexpr (kAccess == Access::kDense && !kSpaced) {
      return load_as<T, kWidth>(data + offset<kAccess>(tensor, step, 0));
    } else if constexpr (kAccess == Access::kRepeated) {
      return filled<kWidth>(cast<T>(data[offset<kAccess>(tensor, step, 0)]));
    } else {
      Vector values;
      TENON_UNROLL
      for (int i = 0; i < kWidth; ++i)
        values.at[i] = cast<T>(data[offset<kAccess>(tensor, step, i)]);
      return values;
    }
  }

  template <int kDistribution, Access kAccess>
  TENON_INLINE Vector draw(int tensor, index_t step) const {
    constexpr int kPerCounter = Random::per_counter(sizeof(T), kUniform);
    constexpr bool kUsesWholeCounters =
        kAccess == Access::kDense && !kSpaced && kWidth % kPerCounter == 0;
    const Stream stream = launch_.counters.stream();
    Vector values;
    TENON_UNROLL
    for (int i = 0; i < kWidth; i += kUsesWholeCounters ? kPerCounter : 1) {
      const index_t place = offset<kAccess>(tensor, step, i);
      const auto drawn = standard_values<static_cast<Distribution>(kDistribution), T>(
          stream.words(place / kPerCounter));
      TENON_UNROLL
      for (int j = 0; j < kPerCounter; ++j) {
        if (kUsesWholeCounters || j == 0 || j == place % kPerCounter)
          values.at[kUsesWholeCounters ? i + j : i] = drawn.at[j];
      }
    }
    return values;
  }

  template <class Element, Access kAccess>
  TENON_INLINE void store(int tensor, index_t step, const Vector& values) const {
    Element* const data = reinterpret_cast<Element*>(operands_.words[tensor]);
    if (kAccess == Access::kDense && !kSpaced && has_lane(step, 0) && has_lane(step, kWidth - 1))
      return store_as(data + offset<kAccess>(tensor, step, 0), values);
    TENON_UNROLL
    for (int i = 0; i < (kAccess == Access::kRepeated ? 1 : kWidth); ++i) {
      if (kAccess == Access::kRepeated || has_lane(step, i))
        data[offset<kAccess>(tensor, step, i)] = cast<Element>(values.at[i]);
    }
  }

  /// Stores each of `second` just after its partner in `first`.
  template <class Element, Access kAccess>
  TENON_INLINE void store_pairs(int tensor, index_t step, const Vector& first,
                                const Vector& second) const {
    Element* const data = reinterpret_cast<Element*>(operands_.words[tensor]);
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      if (has_lane(step, i))
        store_as(data + offset<kAccess>(tensor, step, i), Pack<T, 2>{{first.at[i], second.at[i]}});
    }
  }

  template <class Rule>
  TENON_INLINE void join(Vector& results, const Vector& values, index_t step = 0) const {
    TENON_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      if (!kAlong || has_lane(step, i)) results.at[i] = Rule::join(results.at[i], values.at[i]);
    }
  }

  /// Turns this thread's results of a reduction into those of the whole row, or with several parts
  /// into those of this part. Every thread of the block must call it.
  template <class Rule>
  TENON_INLINE void finish(Vector& results, int pass, int reduction) const {
    const auto parts = static_cast<index_t>(launch_.parts),
               rows = static_cast<index_t>(launch_.rows);
    T* const partials = static_cast<T*>(launch_.partials);
    for (index_t part = member_; is_done(pass) && part < parts; part += team_) {
      TENON_UNROLL
      for (int i = 0; i < kRowLanes; ++i) {
        if (kAlong || has_lane(0, i))
          results.at[i] = Rule::join(results.at[i],
                                     partials[(reduction * parts + part) * rows + row_ + i * gap_]);
      }
    }
    if constexpr (kAlong) {
      results = filled<kWidth>(join_along<Rule>(results));
    } else if (team_ > 1) {
      results = join_across<Rule>(results);
    }
    if (!stops_after(pass) || !is_active_ || member_ != 0) return;
    TENON_UNROLL
    for (int i = 0; i < kRowLanes; ++i) {
      if (kAlong || has_lane(0, i))
        partials[(reduction * parts + static_cast<index_t>(blockIdx.y)) * rows + row_ + i * gap_] =
            results.at[i];
    }
  }

 private:
  static constexpr bool kSpaced = kLayout == LaneLayout::kSpaced,
                        kShifted = kLayout == LaneLayout::kShifted;
  static constexpr int kRowLanes = kAlong ? 1 : kWidth, kStepLanes = kAlong ? kWidth : 1;

  TENON_INLINE bool is_done(int pass) const { return pass < launch_.pass; }

  TENON_INLINE index_t lane_end() const {
    return static_cast<index_t>(kAlong ? launch_.steps : launch_.rows);
  }
  TENON_INLINE bool has_lane(index_t step, int lane) const {
    if (kShifted) return step + lane >= 0 && step + lane < lane_end();
    return !kSpaced || (kAlong ? step : row_) + lane * gap_ < lane_end();
  }

  /// A spaced lane past the end reads the last element.
  template <Access kAccess>
  TENON_INLINE index_t offset(int tensor, index_t step, int lane) const {
    const auto& rows = operands_.rows;
    const auto& steps = operands_.steps;
    if constexpr (kSpaced && kAccess != Access::kRepeated) {
      const index_t own = least((kAlong ? step : row_) + lane * gap_, lane_end() - 1);
      const index_t along_lanes = kAccess == Access::kDense ? own
                                  : kAlong                  ? steps.offset(tensor, own)
                                                            : rows.offset(tensor, own);
      return (kAlong ? rows.offset(tensor, row_) : steps.offset(tensor, step)) + along_lanes;
    }
    const index_t stride = kAccess == Access::kDense ? 1
                           : kAlong                  ? steps.stride(tensor, 0)
                                                     : rows.stride(tensor, 0);
    return rows.offset(tensor, row_) + steps.offset(tensor, step) + lane * stride;
  }

  template <class Rule>
  TENON_INLINE T join_along(const Vector& lanes) const {
    T result = lanes.at[0];
    TENON_UNROLL
    for (int i = 1; i < kWidth; ++i) result = Rule::join(result, lanes.at[i]);
    for (int distance = least(team_, kWarpSize) / 2; distance > 0; distance /= 2)
      result = Rule::join(result, __shfl_xor_sync(0xffffffff, result, distance));
    if (team_ <= kWarpSize) return result;
    __shared__ T of_warps[kProgramThreads / kWarpSize];
    __syncthreads();  // The previous reduction may still be reading them.
    if (threadIdx.x % kWarpSize == 0) of_warps[threadIdx.x / kWarpSize] = result;
    __syncthreads();
    const int first = (static_cast<int>(threadIdx.x) - member_) / kWarpSize;
    result = of_warps[first];
    for (int i = 1; i < team_ / kWarpSize; ++i) result = Rule::join(result, of_warps[first + i]);
    return result;
  }

  template <class Rule>
  TENON_INLINE Vector join_across(const Vector& own) const {
    __shared__ Vector of_threads[kProgramThreads];
    const int teams = kProgramThreads / team_, thread = static_cast<int>(threadIdx.x);
    __syncthreads();
    of_threads[thread] = own;
    for (int half = team_ / 2; half > 0; half /= 2) {
      __syncthreads();
      if (member_ < half) join<Rule>(of_threads[thread], of_threads[thread + half * teams]);
    }
    __syncthreads();
    return of_threads[thread - member_ * teams];
  }

  const ProgramLaunch& launch_;
  const Operands& operands_;
  int team_, member_, gap_;
  index_t row_;
  bool is_active_;
};

template <class Program, bool kAlong, int kWidth, LaneLayout kLayout, class Operands>
__global__ void __launch_bounds__(kProgramThreads)
    run_program(const __grid_constant__ ProgramLaunch launch,
                const __grid_constant__ Operands operands) {
  await_earlier_kernels();
  Program::run(
      ProgramThread<typename Program::T, kAlong, kWidth, kLayout, Operands>(launch, operands));
}

}  // namespace tenon::kernel
