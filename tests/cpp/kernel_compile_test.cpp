// Compiles every kernel and every formula with NVRTC, which needs no GPU.
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <tenon/functions.h>

#include <map>
#include <set>

#include "cuda/compiler.h"
#include "native/cuda/expression_source.h"
#include "native/cuda/program_source.h"
#include "native/engines/complex_value.h"
#include "native/engines/each.h"
#include "native/engines/kernel_program.h"
#include "native/formulas.h"
#include "native/portable/attention.h"
#include "native/portable/bags.h"
#include "native/portable/boxes.h"
#include "native/portable/class_loss.h"
#include "native/portable/ctc.h"
#include "native/portable/depthwise.h"
#include "native/portable/direct_product.h"
#include "native/portable/distance.h"
#include "native/portable/exponents.h"
#include "native/portable/grid.h"
#include "native/portable/grouped_dots.h"
#include "native/portable/heads.h"
#include "native/portable/indexed.h"
#include "native/portable/label_margins.h"
#include "native/portable/norm_factors.h"
#include "native/portable/order.h"
#include "native/portable/pooling.h"
#include "native/portable/quantized.h"
#include "native/portable/random.h"
#include "native/portable/ranges.h"
#include "native/portable/regions.h"
#include "native/portable/resample_taps.h"
#include "native/portable/scan.h"
#include "native/portable/segments.h"
#include "native/portable/small_matrices.h"
#include "native/portable/unfold.h"

namespace tenon::native {
namespace {

constexpr int kArchitectures[] = {TENON_ARCHITECTURES};

// Each architecture and each dtype comes up at least once, and the index widths take turns.
void compile_all(DtypeSet dtypes, FunctionRef<cuda::KernelSource(ScalarType, bool wide)> source) {
  std::vector<ScalarType> listed;
  std::ranges::copy_if(scalar_types(), std::back_inserter(listed),
                       [&](ScalarType dtype) { return contains(dtypes, dtype); });
  for (size_t i = 0; i < std::max(listed.size(), std::size(kArchitectures)); ++i) {
    const cuda::Image image = cuda::compile(source(listed[i % listed.size()], i % 2 == 1),
                                            kArchitectures[i % std::size(kArchitectures)]);
    EXPECT_TRUE(image.code.starts_with("\177ELF"));
  }
}

// In `text`, {0} stands for the element type.
struct Instance {
  std::string text;
  DtypeSet dtypes;
};
using Instances = std::map<std::string, std::vector<Instance>>;

template <class Kernel>
void add_variant(Instances& instances, typename Kernel::Variant variant) {
  instances[Kernel::kName].push_back(
      {fmt::format("each<{}, {{0}}, {}>", Kernel::kName, fmt::join(fields_of(variant), ", ")),
       Kernel::kDtypes});
}

template <class Kernel>
void add_kernel(Instances& instances) {
  if constexpr (HasVariants<Kernel>) {
    for (const auto variant : Kernel::kVariants) add_variant<Kernel>(instances, variant);
  } else {
    instances[Kernel::kName] = {{fmt::format("each<{}, {{0}}>", Kernel::kName), Kernel::kDtypes}};
  }
}

template <class... Kernels>
void add_portable(Instances& instances) {
  (add_kernel<Kernels>(instances), ...);
}

Instances instances() {
  Instances found;
  using namespace kernel;
  add_portable<Dequantize, FindExtents, GatherWindows, GroupedDots, MergeSplits, PackTiles,
               PlaceHeads>(found);
  add_portable<AddOffsets, AffineGrid, ApplyTaps, AverageGradientTaps, AveragePool, BagDots,
               BatchNormGradientFactors, BreakTies, ClassLoss, ClassLossGradient, ClassLossTotal,
               NormFactors, CtcLabels, CtcLattice, CtcOccupancy, Depthwise, DepthwiseInputGradient,
               Distance, DropWeights, EnlargeBilinear, FoldColumns, FractionalMaxPool, Gather,
               GridSample, GridSampleBackward, IndexedMaxPool, DirectProduct, Interpolate,
               LowpassTaps, MakeItems, MaxPool, NumberBags, PaddingGradientTaps, Random, Range,
               ReadItems, ReduceBags, Remap, Require, ResizingGradientTaps, Scan, Scatter, Search,
               TriangleIndices, Unfold, WidePool>(found);
  add_portable<AlignRegions, DeformColumns, FindOverlaps, LabelMargins, OrderOfRows, PoolRegions,
               ReduceSegments, SmallCholesky, SmallEigh, SmallLu, SplitExponents, SuppressBoxes>(
      found);
  // These run only on a GPU, and have too many variants to list.
  found["ApplyTaps"].push_back({"each<ApplyTaps, {0}, 8, 1, 1, 0>", dtype_set(kHalf)});
  found["ApplyTaps"].push_back({"each<ApplyTaps, {0}, 1, 8, 0, 1>", dtype_set(kBFloat16)});
  found["Remap"].push_back({"each<Remap, {0}, 1, 8>", dtype_set(kShort)});
  found["Scatter"].push_back({"each<Scatter, {0}, 4, 2, 1, kAdd>", dtype_set(kFloat)});
  add_variant<QuantizedDots>(found, {Encoding::kInt8, 1, 1});
  add_variant<QuantizedDots>(found, {Encoding::kNibbles, 8, 4});
  add_variant<DepthwiseWeightGradient>(found, {3, 3, 1, 1, 4, 7});
  add_variant<SmallMaxPool>(found, {.width = 1, .window_rows = 2, .window_columns = 2});
  add_variant<SmallMaxPool>(found, {.width = 8, .window_rows = 3, .window_columns = 3});
  add_variant<TiledDepthwise>(found, {.window_rows = 3,
                                      .window_columns = 3,
                                      .row_stride = 1,
                                      .column_stride = 1,
                                      .tile_rows = 4,
                                      .tile_columns = 4});
  add_variant<TiledDepthwise>(found, {.window_rows = 5,
                                      .window_columns = 5,
                                      .row_stride = 2,
                                      .column_stride = 2,
                                      .tile_rows = 8,
                                      .tile_columns = 1});
  const DtypeSet floats = dtype_set(kBFloat16, kFloat, kDouble);
  for (const std::string reducer :
       {"Sum", "Product", "Max", "Min", "Bounds", "CountNonzero", "ArgMax", "ArgMin", "Moments",
        "Deviation", "OneNorm", "TwoNorm", "Norm", "CenteredDot"}) {
    const bool integers = found["reduce_partials"].size() < 8;
    found["reduce"].push_back({"reduce<" + reducer + ", {0}, 2, ReduceLayout::kRows>",
                               integers ? dtype_set(kBool, kHalf, kLong) : floats});
    found["reduce"].push_back({"reduce<" + reducer + ", {0}, 2, ReduceLayout::kColumns>", floats});
    found["reduce"].push_back(
        {"reduce<" + reducer + ", {0}, 4, ReduceLayout::kRaggedRows>", dtype_set(kFloat)});
    found["reduce_partials"].push_back({"reduce_partials<" + reducer + ", {0}>",
                                        dtype_set(kFloat, kDouble, integers ? kLong : kFloat)});
  }
  found["reduce"].push_back({"reduce<ExclusiveOr, {0}, 2, ReduceLayout::kRows>", dtype_set(kLong)});
  for (const std::string operation :
       {"Softmax", "LogSoftmax", "SafeSoftmax", "LayerNorm", "RmsNorm", "Normalize"}) {
    for (const char* shape : {"2, 4, 1>", "1, 0, 0>"})
      found["map_rows"].push_back(
          {"map_rows<" + operation + ", {0}, {0}, {0}, " + shape, kFloatingDtypes});
  }
  for (const std::string shape : {"void, 128, 2>", "bool, 48, 1>", "{0}, 256, 1>"})
    found["flash_attention"].push_back(
        {"flash_attention<{0}, " + shape, dtype_set(kHalf, kBFloat16)});
  found["flash_attention"].push_back({"flash_attention<{0}, bool, 80, 1>", dtype_set(kFloat)});
  found["transpose"] = {
      {"transpose<{0}, {0}>", kBitsDtypes},
      {"transpose<{0}, float>", kFloatingDtypes | kFloat8Dtypes | kUnsignedDtypes},
      {"transpose<float, {0}>", kFloat8Dtypes | kUnsignedDtypes}};
  found["transpose_packs"] = {{"transpose_packs<{0}, {0}, 2, 4>", kBitsDtypes},
                              {"transpose_packs<{0}, float, 2, 4>", kFloatingDtypes}};
  const DtypeSet each_size = dtype_set(kBool, kBFloat16, kInt, kDouble);
  found["sort_short"] = {{"sort_short<{0}, sizeof(index_t)>", each_size},
                         {"sort_short<{0}, 2>", dtype_set(kChar, kHalf)}};
  found["select_smallest"] = {{"select_smallest<{0}, 256>", each_size}};
  for (const std::string name : {"count_digits", "move_by_digit"})
    found[name] = {{name + "<{0}>", each_size}};
  for (const std::string kind : {"0", "1", "3", "4"})
    found["scan_rows"].push_back({"scan_rows<" + kind + ", {0}, {0}>", each_size});
  found["scan_rows"].push_back({"scan_rows<2, {0}, float>", floats});
  found["count_flags"] = {{"count_flags<256>", dtype_set(kBool)}};
  found["compact"] = {{"compact<0, {0}>", dtype_set(kLong)},
                      {"compact<1, {0}>", kBitsDtypes},
                      {"compact<2, {0}>", kBitsDtypes}};
  found["fill_histogram"] = {{"fill_histogram<{0}, int64_t>", dtype_set(kByte, kHalf, kDouble)},
                             {"fill_histogram<int, {0}>", dtype_set(kFloat, kDouble)}};
  const DtypeSet solved = dtype_set(kFloat, kDouble);
  for (const std::string name : {"factor_lu_panels", "factor_cholesky_panels", "factor_qr_panels"})
    found[name] = {{name + "<{0}, sizeof(index_t) == 4, 2>", solved}};
  for (const std::string name : {"solve_triangles", "apply_reflectors"})
    found[name] = {{name + "<{0}, sizeof(index_t) == 4, 32, 2, 4, sizeof({0}) == 4>", solved}};
  found["exchange_rows"] = {{"exchange_rows<{0}, sizeof(index_t) == 4, 8, 1, 1>", solved}};
  for (const std::string form : {"0, 1, 16>", "2, 7, 256>", "3, 7, 16>"})
    found["update_parameters"].push_back({"update_parameters<{0}, " + form, floats});
  found["multiply_groups"] = {{"multiply_groups<{0}>", dtype_set(kHalf, kBFloat16)}};
  found["copy_rows"] = {{"copy_rows<sizeof({0})>", kBitsDtypes},
                        {"copy_rows<16>", dtype_set(kLong)}};
  found["narrow_convolution"] = {{"narrow_convolution<{0}, 1, true>", dtype_set(kHalf)},
                                 {"narrow_convolution<{0}, 3, false>", dtype_set(kBFloat16)}};
  for (const std::string form : {"1, 4, 0, 0, 1, 2>", "2, 2, 0, 0, 0, 1>", "1, 2, 1, 0, 2, 2>",
                                 "1, 0, 2, 0, 0, 2>", "2, 2, 4, 1, 2, 4>"})
    found["thin_product"].push_back({"thin_product<{0}, " + form, dtype_set(kBFloat16)});
  for (const std::string form : {"1, 0, 0, 0, 2, 2>", "2, 0, 1, 1, 1, 2>", "1, 0, 5, 1, 0, 4>"})
    found["thin_product"].push_back({"thin_product<{0}, " + form, dtype_set(kHalf)});
  found["scatter_tiles"] = {{"scatter_tiles<{0}, 0>", kBitsDtypes},
                            {"scatter_tiles<{0}, 1>", floats}};
  return found;
}

std::vector<std::string> embedded_names() {
  std::vector<std::string> names;
  for (const cuda::EmbeddedKernel& kernel : cuda::embedded_kernels()) {
    // These need generated source or a portable kernel, so they have tests of their own.
    const std::set<std::string_view> frames = {"each", "pointwise", "map_computed_rows",
                                               "run_program"};
    if (!frames.contains(kernel.name)) names.emplace_back(kernel.name);
  }
  return names;
}

class Kernel : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, Kernel, testing::ValuesIn(embedded_names()),
                         [](const auto& info) { return info.param; });

TEST_P(Kernel, Compiles) {
  const std::vector<Instance> listed = instances()[GetParam()];
  ASSERT_FALSE(listed.empty()) << "add it to instances()";
  for (const Instance& instance : listed) {
    compile_all(instance.dtypes, [&](ScalarType dtype, bool wide) {
      return cuda::KernelSource{std::string(cuda::embedded_source(GetParam())),
                                fmt::format(fmt::runtime(instance.text), cuda::type_name(dtype)),
                                wide};
    });
  }
}

// The formulas are divided into parts, so that ctest can compile them in parallel.
constexpr int kParts = 4;
class Formulas : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, Formulas, testing::Range(0, kParts));

TEST_P(Formulas, Compile) {
  std::set<int> bodies;
  for (const Formula* formula : formulas::all()) {
    if (formula->body % kParts != GetParam() || !bodies.insert(formula->body).second) continue;
    const DtypeSet floats = *formula->floating != 0 ? dtype_set(kBFloat16, kDouble) : 0;
    compile_all(floats | (*formula->integral != 0 ? dtype_set(kByte, kLong) : 0),
                [&](ScalarType dtype, bool wide) {
                  Expression expression(dtype,
                                        formula->result == ResultRule::kBool ? kBool : dtype);
                  PointwiseShape shape{.rank = wide ? 2 : 1,
                                       .width = 1,
                                       .unroll = 1,
                                       .wide_index = wide,
                                       .operands = {{expression.result(), Access::kDense}}};
                  SmallVector<Term, kMaxArity> terms;
                  for (int i = 0; i < formula->arity; ++i) {
                    terms.push_back(expression.input(Scalar(1)));
                    shape.operands.push_back({dtype, static_cast<Access>((i + formula->body) % 6)});
                  }
                  expression.apply(*formula, terms);
                  return pointwise_source(expression, shape);
                });
  }
}

TEST(ComputedRows, Compile) {
  compile_all(kFloatingDtypes, [&](ScalarType dtype, bool wide) {
    Expression sum(dtype);
    sum.input(Scalar(1)) + sum.input(Scalar(1));
    const PointwiseShape shape{
        .rank = 2,
        .width = 2,
        .unroll = 1,
        .wide_index = wide,
        .operands = {{dtype, Access::kDense}, {dtype, Access::kDense}, {dtype, Access::kRepeated}}};
    return expression_source("map_computed_rows",
                             wide ? "LayerNorm, float, 3, true, " : "RmsNorm, float, 1, false, ",
                             "", sum, shape);
  });
}

// The program is built on the meta device, whose tensors have all that the source depends on.
TEST(KernelPrograms, Compile) {
  for (const int64_t size : {4, 511, 512}) {
    for (const int64_t dim : {0, 1}) {
      compile_all(dtype_set(kBFloat16, kDouble), [&](ScalarType dtype, bool wide) {
        const Tensor input = empty({size, size}, device(kMeta).dtype(dtype));
        KernelProgram program(input, uint64_t{1} << dim);
        const KernelValue x =
            program.load(input) * program.load(input.t().to(kBool)) + program.load(input[0]);
        const KernelValue power = exp(x - row_max(x)), total = row_sum(power) + 1;
        program.store(empty_like(input), power / total);
        program.store(input.sum(dim, /*keepdim=*/true, kFloat), total);
        KernelPlan plan = program.plan();
        plan.draw = {.tensor = 0, .distribution = wide ? kernel::kNormal : kernel::kUniform};
        ProgramShape shape(plan);
        shape.wide_index = wide;
        if (size == 512 && dim == 1 && wide) shape.layout = kernel::LaneLayout::kShifted;
        return program_source(plan, shape);
      });
    }
  }
}

TEST(KernelPrograms, AComplexResultIsStoredInPairs) {
  for (const uint64_t reduced : {0, 2}) {
    compile_all(dtype_set(kFloat, kDouble), [&](ScalarType dtype, bool) {
      const Tensor input = empty({512, 512}, dtype), out = empty({512, 512}, toComplexType(dtype));
      KernelProgram program(input, reduced);
      const KernelValue x = program.load(input);
      store_complex(program, out, {x, x * x});
      const KernelPlan plan = program.plan();
      const ProgramShape shape(plan);
      EXPECT_EQ(shape.paired_stores, 1);
      return program_source(plan, shape);
    });
  }
}

TEST(Compiler, AnErrorCarriesTheLog) {
  try {
    cuda::compile(
        {"namespace tenon::kernel { __global__ void broken() { nonsense(); } }", "broken", false},
        90);
    FAIL() << "it compiled";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("nonsense"), std::string::npos);
  }
}

}  // namespace
}  // namespace tenon::native
