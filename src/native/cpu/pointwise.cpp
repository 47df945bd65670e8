// Evaluating an expression block by block: widen the inputs, apply each node, narrow the result.
#include "core/parallel.h"
#include "native/cpu/convert.h"
#include "native/cpu/formula_code.h"
#include "native/engines/expression.h"

namespace tenon::native {
namespace {

// Rows at least this long are taken one at a time, so that dense operands need no gathering.
constexpr int64_t kLongRow = 128;
constexpr int64_t kLeastStreamed = 1 << 17;

// Calls `work(offset, done, count)` for each run of one operand within [first, first + total).
template <class Work>
void for_each_run(const Loop& loop, int operand, int64_t first, int64_t total, Work work) {
  const bool flat = loop.rank() == 1;
  int64_t column = flat ? first : first % loop.size(0);
  int64_t row = flat ? 0 : first / loop.size(0) % loop.size(1);
  int64_t offset = loop.offset(operand, first);
  for (int64_t done = 0;;) {
    const int64_t count = std::min(total - done, loop.size(0) - column);
    work(offset, done, count);
    if ((done += count) == total) return;
    if (++row < loop.size(1)) {
      offset += loop.stride(operand, 1) - column * loop.stride(operand, 0);
    } else {
      offset = loop.offset(operand, first + done);
      row = 0;
    }
    column = 0;
  }
}

// A tensor or a number, and how to move it to or from the compute dtype.
struct Side {
  char* data;
  int64_t itemsize;
  Converter convert;
  bool computable;  // Dense along rows, and of the compute dtype already.

  bool rounds;  // Must pass through the expression's own dtype on the way.
};

class Evaluator {
 public:
  Evaluator(const Expression& expression, const Loop& loop, const Tensor& out)
      : expression_(expression), loop_(loop), compute_(compute_dtype(expression.dtype())) {
    add_side(out, expression.result(), converter(compute_, out.scalar_type()));
    for (const Expression::Input& input : expression.inputs()) {
      if (input.tensor == nullptr) {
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
    fill_numbers(registers, std::min(kBlock, round_up(end - begin, kMaxLanes)));

    if (loop_.rank() > 1 && loop_.size(0) < kLongRow) {
      for (; begin < end; begin += kBlock)
        run_block(registers, begin, std::min(kBlock, end - begin), nullptr);
      return;
    }
    int64_t column = begin % loop_.size(0),
            row = loop_.rank() > 1 ? begin / loop_.size(0) % loop_.size(1) : 0;
    char* starts[kMostSides];
    const auto locate = [&] {
      for (int i = 0; i < std::ssize(sides_); ++i)
        starts[i] = sides_[i].data + loop_.offset(i, begin) * sides_[i].itemsize;
    };
    for (locate(); begin < end;) {
      int64_t count = std::min({kBlock, end - begin, loop_.size(0) - column});
      if (count >= kLongRow) count -= count % kMaxLanes;
      run_block(registers, begin, count, count % kMaxLanes == 0 ? starts : nullptr);
      begin += count;
      const bool wraps = column + count == loop_.size(0) && begin < end;
      for (int i = 0; i < std::ssize(sides_); ++i)
        starts[i] += (wraps ? loop_.stride(i, 1) - column * loop_.stride(i, 0)
                            : count * loop_.stride(i, 0)) *
                     sides_[i].itemsize;
      column = wraps ? 0 : column + count;
      if (wraps && ++row == loop_.size(1)) {
        row = 0;
        locate();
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
      const int64_t integer = number.isFloatingPoint() ? 0 : number.toLong();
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
    for_each_run(loop_, operand, first, total, [&](int64_t offset, int64_t done, int64_t count) {
      side.convert(side.data + offset * side.itemsize, loop_.stride(operand, 0),
                   block.bytes + done * size, 1, count);
    });
    // Lanes past the end hold zeros, as leftovers could be slow subnormals.
    std::memset(block.bytes + total * size, 0, (round_up(total, kMaxLanes) - total) * size);
    if (side.rounds) round_through(expression_.dtype(), block, registers.spare, total);
    return &block;
  }

  // With `starts`, the address of each side, the block is whole vectors within one row.
  void run_block(Registers& registers, int64_t first, int64_t total, char* const* starts) const {
    for (int i = 1; i < static_cast<int>(sides_.size()); ++i) {
      if (sides_[i].data != nullptr)
        registers.values[i - 1] = load(i, registers, first, total, starts);
    }
    const Side& out = sides_[0];
    const bool direct = starts != nullptr && out.computable;
    size_t slot = Expression::kMaxInputs;
    for (size_t i = 0; i < functions_.size(); ++i) {
      const Expression::Node node = expression_.nodes()[i];
      const void* operands[kMaxArity];
      for (int j = 0; j < node.formula->arity; ++j)
        operands[j] = registers.values[node.operands[j]];
      slot = Expression::kMaxInputs + i;
      void* target = &registers.blocks[slot];
      if (direct && i + 1 == functions_.size()) target = starts[0];
      // Memory would idle while the nodes work in the cache, so each fetches a side's later block.
      const size_t turn = functions_.size() - 1 - i;
      const bool fetches = starts != nullptr && turn < streams_.size();
      functions_[i](operands, target, total,
                    fetches ? starts[streams_[turn]] + 2 * kBlock * elementSize(compute_) : target);
      registers.values[slot] = target;
    }
    if (direct) return;
    Block& result = registers.blocks[slot];
    if (out.rounds) round_through(expression_.result(), result, registers.spare, total);
    for_each_run(loop_, 0, first, total, [&](int64_t offset, int64_t done, int64_t count) {
      out.convert(result.bytes + done * elementSize(compute_), 1, out.data + offset * out.itemsize,
                  loop_.stride(0, 0), count);
    });
  }

  const Expression& expression_;
  const Loop& loop_;
  ScalarType compute_;
  SmallVector<Side, kMostSides> sides_;
  SmallVector<size_t, kMostSides> streams_;  // The sides that are too large for a cache.
  SmallVector<BlockFunction, Expression::kMaxNodes> functions_;
};

// Copies tiles, so that a source that is dense along another dimension is used while it is cached.
void copy(const Loop& loop, const char* source, ScalarType source_dtype, const Tensor& out) {
  const Converter convert = converter(source_dtype, out.scalar_type());
  const auto source_size = static_cast<int64_t>(elementSize(source_dtype));
  const int64_t size = out.element_size();
  auto* target = static_cast<char*>(out.data_ptr());
  const int across = std::max(loop.transposed_dim(1), 1);
  const bool flat = loop.rank() == 1;
  const bool transposes = loop.transposed_dim(1) > 0;
  const int64_t width = transposes ? kTileSide : kGrain;
  const int64_t height =
      transposes ? kTileSide : std::max<int64_t>(4096 / std::min(width, loop.size(0)), 1);
  const int64_t rows = flat ? 1 : loop.size(across);
  int64_t row_step = 1;  // In the loop's order of elements.
  for (int dim = 0; dim < across; ++dim) row_step *= loop.size(dim);
  const int64_t between = row_step / loop.size(0);
  const int64_t column_tiles = ceil_div(loop.size(0), width);
  const int64_t row_tiles = ceil_div(rows, height);
  const int64_t tiles = loop.numel() / (loop.size(0) * rows) * column_tiles * row_tiles;
  parallel_for(tiles, grain_for(loop.numel() / tiles), [&](int64_t begin, int64_t end) {
    alignas(64) char staged[kTileSide * kTileSide * sizeof(double)];
    for (int64_t tile = begin; tile < end; ++tile) {
      // Successive tiles follow the source through memory.
      const int64_t column = (transposes ? tile / row_tiles : tile) % column_tiles * width;
      const int64_t row = (transposes ? tile : tile / column_tiles) % row_tiles * height;
      const int64_t batch = tile / (column_tiles * row_tiles);
      const int64_t first =
          column + batch % between * loop.size(0) + (batch / between * rows + row) * row_step;
      const int64_t count = std::min(width, loop.size(0) - column),
                    lines = std::min(height, rows - row);
      const char* from = source + loop.offset(1, first) * source_size;
      char* to = target + loop.offset(0, first) * size;
      if (transposes) {
        transpose_tile(from, loop.stride(1, 0), count, lines, source_size, staged);
        from = staged;
      }
      for (int64_t left = lines; left > 0; --left) {
        for (int64_t at = 0; transposes && at < count * size; at += 64)
          prefetch_to_l2(to + 8 * loop.stride(0, across) * size + at);
        convert(from, transposes ? 1 : loop.stride(1, 0), to, loop.stride(0, 0), count);
        if (flat) break;
        from += (transposes ? kTileSide : loop.stride(1, across)) * source_size;
        to += loop.stride(0, across) * size;
      }
    }
  });
}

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
    block_function(formula, dtype)(operands, whole ? out : blocks[kMaxArity], count, out);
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
    return copy(loop, impl(*input.tensor).data(), input.tensor->scalar_type(), out);
  }
  visit_dtype<dtype_set(kBool, kLong, kDouble)>(input.number.type(), [&]<class T>(T) {
    const T value = input.number.to<T>();
    copy(loop, reinterpret_cast<const char*>(&value), input.number.type(), out);
  });
}

}  // namespace tenon::native
