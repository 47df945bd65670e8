// Evaluates an expression block by block: it widens the inputs, applies each node, and narrows the
// result.
#include <utility>

#include "core/parallel.h"
#include "native/cpu/convert.h"
#include "native/cpu/copy.h"
#include "native/cpu/formula_code.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

// Rows at least this long are taken one at a time, so that dense operands need no gathering.
constexpr int64_t kLongRow = 128;
constexpr int64_t kLeastStreamed = 1 << 17;

// Integers compute in the narrowest lanes that give the same results.
ScalarType lane_dtype(const Expression& expression) {
  const ScalarType dtype = expression.dtype();
  if (isFloatingType(dtype) || largest_finite(dtype) > INT32_MAX) return compute_dtype(dtype);
  const auto takes_bools = [](const Expression::Node& node) {
    return block_function(*node.formula, kBool) != nullptr;
  };
  return dtype == kBool && std::ranges::all_of(expression.nodes(), takes_bools) ? kBool : kInt;
}

// Describes a tensor, and how to move it to or from the compute dtype. A number has no data.
struct Side {
  char* data;
  int64_t itemsize;
  Converter convert;
  bool computable;  // It is dense along rows, and has the compute dtype already.
  bool rounds;      // It must pass through the expression's own dtype on the way.
};

class Evaluator {
 public:
  Evaluator(const Expression& expression, const Loop& loop, const Tensor& out)
      : expression_(expression), loop_(loop), compute_(lane_dtype(expression)) {
    add_side(out, expression.result(), converter(compute_, out.scalar_type()));
    for (const Expression::Input& input : expression.inputs()) {
      const uint64_t bit = uint64_t{1} << (sides_.size() - 1);
      if (loop.stride(static_cast<int>(sides_.size()), 0) == 0) same_along_rows_ |= bit;
      if (input.tensor == nullptr) {
        numbers_ |= bit;
        sides_.push_back({});
      } else {
        add_side(*input.tensor, expression.dtype(),
                 converter(input.tensor->scalar_type(), compute_));
      }
    }
    for (const Expression::Node& node : expression.nodes()) {
      functions_.push_back(block_function(*node.formula, compute_));
    }
  }

  void run(int64_t begin, int64_t end) const {
    Registers registers;
    fill_numbers(registers, isFloatingType(compute_)
                                ? kMaxLanes
                                : std::min(kBlock, round_up(end - begin, kMaxLanes)));

    if (loop_.rank() > 1 && loop_.size(0) < kLongRow) {
      for (; begin < end; begin += kBlock)
        run_block(registers, begin, std::min(kBlock, end - begin), nullptr);
      return;
    }
    const int64_t length = loop_.size(0);
    int64_t column = begin % length;
    int64_t row = loop_.rank() > 1 ? begin / length % loop_.size(1) : 0;
    char* starts[kMostSides];
    locate(begin, starts);
    while (true) {
      int64_t count = std::min({kBlock, end - begin, length - column});
      if (count >= kLongRow) count -= count % kMaxLanes;
      run_block(registers, begin, count, count % kMaxLanes == 0 ? starts : nullptr);
      begin += count;
      if (begin == end) return;
      if (column + count < length) {
        advance(starts, count, 0);
        column += count;
      } else if (++row < loop_.size(1)) {
        advance(starts, -std::exchange(column, 0), 1);
      } else {
        column = row = 0;
        locate(begin, starts);
      }
    }
  }

 private:
  static constexpr int kMostSides = Expression::kMaxInputs + 1;

  struct Registers {
    Block blocks[Expression::kMaxInputs + Expression::kMaxNodes];
    const void* values[Expression::kMaxInputs + Expression::kMaxNodes];
    Block spare;
  };

  // Finds each side's address of the element that the loop visits `index`th.
  void locate(int64_t index, char** starts) const {
    for (int i = 0; i < std::ssize(sides_); ++i)
      starts[i] = sides_[i].data + loop_.offset(i, index) * sides_[i].itemsize;
  }

  void advance(char** starts, int64_t columns, int64_t rows) const {
    for (int i = 0; i < std::ssize(sides_); ++i) {
      const int64_t down = rows == 0 ? 0 : rows * loop_.stride(i, 1);
      starts[i] += (columns * loop_.stride(i, 0) + down) * sides_[i].itemsize;
    }
  }

  // Returns a bit for each input that is one value throughout a block, and so needs only one
  // vector.
  uint64_t repeated_inputs(char* const* starts) const {
    if (!isFloatingType(compute_)) return 0;
    return starts != nullptr ? numbers_ | same_along_rows_ : numbers_;
  }

  void add_side(const Tensor& tensor, ScalarType through, Converter convert) {
    const TensorImpl& fields = impl(tensor);
    const bool rounds = through != compute_ && through != fields.dtype && fields.dtype != kBool;
    const bool dense = loop_.stride(static_cast<int>(sides_.size()), 0) == 1;
    sides_.push_back({fields.data(), static_cast<int64_t>(elementSize(fields.dtype)), convert,
                      dense && fields.dtype == compute_ && !rounds, rounds});
    if (sides_.back().computable && fields.numel >= kLeastStreamed)
      streams_.push_back(sides_.size() - 1);
  }

  void fill_numbers(Registers& registers, int64_t count) const {
    for (size_t i = 0; i < expression_.inputs().size(); ++i) {
      if (expression_.inputs()[i].tensor != nullptr) continue;
      const Scalar& number = expression_.inputs()[i].number;
      const double real = number.toDouble();
      const uint64_t integer = number.isFloatingPoint() ? 0 : number.toUInt64();
      const void* source = number.isFloatingPoint() ? static_cast<const void*>(&real) : &integer;
      converter(number.isFloatingPoint() ? kDouble : kLong, compute_)(
          source, 0, &registers.blocks[i], 1, count);
      registers.values[i] = &registers.blocks[i];
    }
  }

  void round_through(ScalarType dtype, Block& block, Block& spare, int64_t count) const {
    converter(compute_, dtype)(&block, 1, &spare, 1, count);
    converter(dtype, compute_)(&spare, 1, &block, 1, count);
  }

  const void* load(int operand, Registers& registers, int64_t first, int64_t total,
                   char* const* starts) const {
    const Side& side = sides_[operand];
    if (starts != nullptr && side.computable) return starts[operand];
    Block& block = registers.blocks[operand - 1];
    const size_t size = elementSize(compute_);
    if (has_dim(repeated_inputs(starts), operand - 1)) total = kMaxLanes;
    if (starts != nullptr) {
      side.convert(starts[operand], loop_.stride(operand, 0), &block, 1, total);
    } else {
      loop_.for_each_run(operand, first, total, [&](const Loop::Run& run) {
        side.convert(side.data + run.offset * side.itemsize, run.stride,
                     block.bytes + run.place * size, run.spacing, run.count);
      });
    }
    // Lanes past the end hold zeros, as leftovers could be slow subnormals.
    std::memset(block.bytes + total * size, 0, (round_up(total, kMaxLanes) - total) * size);
    if (side.rounds) round_through(expression_.dtype(), block, registers.spare, total);
    return &block;
  }

  // If the block is whole vectors within one row, `starts` has each side's address of it.
  void run_block(Registers& registers, int64_t first, int64_t total, char* const* starts) const {
    for (int i = 1; i < static_cast<int>(sides_.size()); ++i) {
      if (sides_[i].data != nullptr)
        registers.values[i - 1] = load(i, registers, first, total, starts);
    }
    const Side& out = sides_[0];
    const bool direct = starts != nullptr && out.computable;
    const uint64_t repeated_slots = repeated_inputs(starts);
    size_t slot = Expression::kMaxInputs;
    for (size_t i = 0; i < functions_.size(); ++i) {
      const Expression::Node node = expression_.nodes()[i];
      const void* operands[kMaxArity];
      unsigned repeated = 0;
      for (int j = 0; j < node.formula->arity; ++j) {
        operands[j] = registers.values[node.operands[j]];
        repeated |= (repeated_slots >> node.operands[j] & 1) << j;
      }
      slot = Expression::kMaxInputs + i;
      void* target = &registers.blocks[slot];
      if (direct && i + 1 == functions_.size()) target = starts[0];
      // Memory would idle while the nodes work in the cache, so each fetches a side's later block.
      const size_t turn = functions_.size() - 1 - i;
      const bool fetches = starts != nullptr && turn < streams_.size();
      functions_[i](operands, repeated, target, total,
                    fetches ? starts[streams_[turn]] + 2 * kBlock * elementSize(compute_) : target);
      registers.values[slot] = target;
    }
    if (direct) return;
    Block& result = registers.blocks[slot];
    if (out.rounds) round_through(expression_.result(), result, registers.spare, total);
    loop_.for_each_run(0, first, total, [&](const Loop::Run& run) {
      out.convert(result.bytes + run.place * elementSize(compute_), run.spacing,
                  out.data + run.offset * out.itemsize, run.stride, run.count);
    });
  }

  const Expression& expression_;
  const Loop& loop_;
  ScalarType compute_;
  uint64_t numbers_ = 0, same_along_rows_ = 0;  // These have a bit for each such input.
  SmallVector<Side, kMostSides> sides_;
  SmallVector<size_t, kMostSides> streams_;  // These sides are too large for a cache.
  SmallVector<BlockFunction, Expression::kMaxNodes> functions_;
};

}  // namespace

void evaluate_small_cpu(const Formula& formula, ScalarType dtype, const void* const* addresses,
                        const double* numbers, void* out, int64_t count) {
  static_assert(kMaxSmallCount <= kBlock);
  visit_dtype<dtype_set(kFloat, kDouble)>(dtype, [&]<class T>(T) {
    alignas(64) T blocks[kMaxArity + 1][kMaxSmallCount];
    const void* operands[kMaxArity];
    const bool whole = count % kMaxLanes == 0;
    for (int i = 0; i < formula.arity; ++i) {
      operands[i] = addresses[i];
      if (whole && addresses[i] != nullptr) continue;
      for (int64_t at = addresses[i] != nullptr ? count - count % kMaxLanes : 0; at < count;
           at += kMaxLanes)
        std::fill_n(blocks[i] + at, kMaxLanes, static_cast<T>(numbers[i]));
      if (addresses[i] != nullptr) std::memcpy(blocks[i], addresses[i], count * sizeof(T));
      operands[i] = blocks[i];
    }
    block_function(formula, dtype)(operands, 0, whole ? out : blocks[kMaxArity], count, out);
    if (!whole) std::memcpy(out, blocks[kMaxArity], count * sizeof(T));
  });
}

void evaluate_cpu(const Expression& expression, const Loop& loop, const Tensor& out) {
  if (!expression.nodes().empty()) {
    const Evaluator evaluator(expression, loop, out);
    const auto cost = static_cast<int64_t>(expression.nodes().size());
    return parallel_for(loop.numel(), kGrain / cost,
                        [&](int64_t begin, int64_t end) { evaluator.run(begin, end); });
  }
  const Expression::Input& input = *expression.inputs().data();
  if (input.tensor != nullptr) {
    return copy_cpu(loop, impl(*input.tensor).data(), input.tensor->scalar_type(), out);
  }
  const ScalarType dtype = input.number.isUnsigned() ? kUInt64 : input.number.type();
  visit_dtype<dtype_set(kBool, kLong, kUInt64, kDouble)>(dtype, [&]<class T>(T) {
    const T value = input.number.to<T>();
    copy_cpu(loop, reinterpret_cast<const char*>(&value), dtype, out);
  });
}

}  // namespace tenon::native
