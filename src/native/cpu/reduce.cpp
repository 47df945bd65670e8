// The reduction engine on the CPU. A task is a group of outputs and a part of the reduced range.
// Parts depend on the sizes alone, so the results do not depend on the number of threads.
#include "core/parallel.h"
#include "native/cpu/convert.h"
#include "native/cpu/float_reducers.h"
#include "native/cpu/reducer_code.h"
#include "native/engines/reduction.h"

namespace tenon::native {
namespace {

constexpr int64_t kLanes = 64;        // This many states share one row.
constexpr int64_t kEnoughTasks = 64;  // This many balance over any usual number of threads.

// A short row is better taken with its neighbours, as strided columns. Without code for dense runs,
// that holds for longer rows too.
bool runs_by_columns(const kernel::Reduction& reduction, const FloatReducer& floats) {
  const int64_t shortest = floats.add_run != nullptr ? kMaxLanes : kLanes;
  return reduction.by_columns() ||
         (reduction.length() < shortest && reduction.kept[0].divisor >= kMaxLanes);
}

// Returns the number of outputs that a task takes together.
int64_t group_size_for(const kernel::Reduction& reduction, bool by_columns) {
  // A group of rows fits in the first-level cache, since strided columns read it many times.
  const int64_t rows =
      std::clamp<int64_t>(8192 / (reduction.length() + 1), 1, by_columns ? kBlock : kLanes);
  return std::min(reduction.by_columns() ? kBlock : rows, reduction.kept[0].divisor);
}

class Worker {
 public:
  Worker(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction)
      : r_(reduction),
        dtype_(dtype),
        code_(reducer_code(reducer, isFloatingType(dtype))),
        floats_(dtype == kFloat ? float_reducer(reducer, reduction.parameter) : FloatReducer()),
        widen_(converter(dtype, isFloatingType(dtype) ? kDouble : kLong)),
        by_columns_(runs_by_columns(reduction, floats_)),
        group_size_(group_size_for(reduction, by_columns_)),
        groups_per_line_(ceil_div(r_.kept[0].divisor, group_size_)) {}

  void run() const {
    const int64_t groups = groups_per_line_ * r_.kept[1].divisor;
    const int64_t cost = r_.length() * group_size_;
    const int64_t parts = std::clamp<int64_t>(cost / kGrain, 1, ceil_div(kEnoughTasks, groups));
    const int64_t part_length = ceil_div(r_.length(), parts);
    const size_t group_bytes = group_size_ * code_.state_bytes;
    std::vector<char> partials(parts == 1 ? 0 : groups * parts * group_bytes);
    parallel_for(groups * parts, grain_for(cost / parts + 64), [&](int64_t begin, int64_t end) {
      Block states[3];  // The largest state is three doubles.
      for (int64_t task = begin; task < end; ++task) {
        const Group group = group_at(task / parts);
        const int64_t first = std::min(task % parts * part_length, r_.length());
        accumulate(group, first, std::min(first + part_length, r_.length()), states[0].bytes);
        if (parts == 1) {
          finish(group, states[0].bytes);
        } else {
          std::memcpy(&partials[task * group_bytes], states, group_bytes);
        }
      }
    });
    for (int64_t index = 0; parts > 1 && index < groups; ++index) {
      char* states = &partials[index * parts * group_bytes];
      for (int64_t part = 1; part < parts; ++part) {
        code_.merge(states, states + part * group_bytes, group_at(index).count);
      }
      finish(group_at(index), states);
    }
  }

 private:
  struct Group {
    int64_t output, count;
  };

  Group group_at(int64_t index) const {
    const int64_t within = index % groups_per_line_ * group_size_;
    return {index / groups_per_line_ * r_.kept[0].divisor + within,
            std::min(group_size_, r_.kept[0].divisor - within)};
  }

  double seed(int64_t output) const {
    if (r_.centers == nullptr) return r_.parameter;
    const int64_t offset = r_.output_offset(output);
    return dtype_ == kDouble ? static_cast<const double*>(r_.centers)[offset]
                             : static_cast<const float*>(r_.centers)[offset];
  }

  void add(char* states, int64_t offset, int64_t stride, int64_t count, int64_t index) const {
    Block x;
    Block y;
    const size_t start = offset * elementSize(dtype_);
    widen_(static_cast<const char*>(r_.input) + start, stride, &x, 1, count);
    if (r_.partner != nullptr)
      widen_(static_cast<const char*>(r_.partner) + start, stride, &y, 1, count);
    if (by_columns_) return code_.add(states, &x, &y, count, index, 0);
    for (int64_t done = 0; done < count; done += kLanes) {
      code_.add(states, x.bytes + done * 8, y.bytes + done * 8, std::min(kLanes, count - done),
                index + done, 1);
    }
  }

  // Calls `work` for runs of float32 steps that are evenly spaced, and few enough for sums about
  // one center.
  void for_each_run(int64_t base, int64_t begin, int64_t end, const auto& work) const {
    const auto* x = static_cast<const float*>(r_.input);
    const auto* y = r_.partner != nullptr ? static_cast<const float*>(r_.partner) : x;
    for (int64_t step = begin; step < end;) {
      const int64_t column = step == 0 ? 0 : step % r_.reduced[0].divisor;
      const int64_t count = std::min({kGrain, end - step, r_.reduced[0].divisor - column});
      const int64_t offset = step == 0 ? base : base + r_.step_offset(step);
      work(x + offset, y + offset, count, step);
      step += count;
    }
  }

  // A few dense columns, such as the parts of complex numbers, would leave a vector mostly empty.
  // Several rows then count as one wider row, whose states are merged afterwards.
  void add_columns(char* states, const float* x, const float* y, int64_t columns,
                   int64_t rows) const {
    const int64_t pitch = r_.reduced_strides[0];
    int64_t done = 0;
    if (pitch == columns && columns < kMaxLanes && rows >= kLanes && r_.centers == nullptr) {
      const int64_t width = kMaxLanes * columns;
      Block wide[3];
      code_.start(wide, r_.parameter, width);
      floats_.add_columns(wide, x, y, width, rows / kMaxLanes, width);
      for (int64_t half = width / 2; half >= columns; half /= 2)
        code_.merge(wide, wide[0].bytes + half * code_.state_bytes, half);
      code_.merge(states, wide, columns);
      done = rows - rows % kMaxLanes;
    }
    if (done < rows)
      floats_.add_columns(states, x + done * pitch, y + done * pitch, columns, rows - done, pitch);
  }

  // Leaves a state for each of the group's outputs at the front of `states`.
  void accumulate(Group group, int64_t begin, int64_t end, char* states) const {
    const int64_t base = r_.input_offset(group.output);
    if (r_.centers == nullptr) code_.start(states, r_.parameter, group.count);
    for (int64_t i = 0; r_.centers != nullptr && i < group.count; ++i)
      code_.start(states + i * code_.state_bytes, seed(group.output + i), 1);

    if (by_columns_ && floats_.add_columns != nullptr && r_.kept_strides[0] == 1) {
      for_each_run(base, begin, end, [&](const float* x, const float* y, int64_t count, int64_t) {
        add_columns(states, x, y, group.count, count);
      });
    } else if (by_columns_) {
      for (int64_t step = begin; step < end; ++step)
        add(states, base + r_.step_offset(step), r_.kept_strides[0], group.count, step);
    } else {
      for (int64_t i = 0; i < group.count; ++i)
        accumulate_row(group.output + i, base + i * r_.kept_strides[0], begin, end,
                       states + i * code_.state_bytes);
    }
  }

  void accumulate_row(int64_t output, int64_t base, int64_t begin, int64_t end, char* state) const {
    if (floats_.add_run != nullptr && r_.reduced_strides[0] == 1) {
      return for_each_run(base, begin, end,
                          [&](const float* x, const float* y, int64_t count, int64_t step) {
                            floats_.add_run(state, x, y, count, step);
                          });
    }
    const int64_t row = r_.reduced[0].divisor;
    int64_t lanes = std::clamp<int64_t>(row, 1, kLanes);
    Block states;
    code_.start(&states, seed(output), lanes);
    for (int64_t step = begin; step < end;) {
      const int64_t count = std::min({kBlock, end - step, row - step % row});
      add(states.bytes, base + r_.step_offset(step), r_.reduced_strides[0], count, step);
      step += count;
    }
    for (; lanes > 1; lanes -= lanes / 2)
      code_.merge(&states, states.bytes + (lanes - lanes / 2) * code_.state_bytes, lanes / 2);
    std::memcpy(state, &states, code_.state_bytes);
  }

  void finish(Group group, const char* states) const {
    code_.finish(states, group.count, r_, group.output);
  }

  const kernel::Reduction& r_;
  ScalarType dtype_;
  ReducerCode code_;
  FloatReducer floats_;
  Converter widen_;
  bool by_columns_;
  int64_t group_size_;
  int64_t groups_per_line_;
};

}  // namespace

void reduce_cpu(Reducer reducer, ScalarType dtype, const kernel::Reduction& reduction) {
  Worker(reducer, dtype, reduction).run();
}

}  // namespace tenon::native
