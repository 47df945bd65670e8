// Each pass on small graphs: which nodes it leaves, and that the results stay the same.
#include "graphs.h"
#include "program/fusion/fusion.h"
#include "program/ir/layout.h"
#include "program/passes/passes.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

class Passes : public testing::Test {
 protected:
  Argument input(const Tensor& example) {
    examples_.push_back(example);
    return builder_.input("x", example);
  }
  Argument weight(IntArrayRef sizes) { return builder_.constant("w", rand(sizes) + 0.5, true); }
  Argument call(Op op, std::vector<Argument> arguments) {
    return builder_.call(op, std::move(arguments));
  }
  Argument convolve(const Argument& x) {
    const Argument one = Argument::integers(1), zero = Argument::integers(0);
    return call(Op::convolution,
                {x, weight({4, 4, 1, 1}), {}, one, zero, one, literal(false), zero, literal(1)});
  }

  // Returns the names of the nodes that `pass` leaves.
  std::string after(const std::function<void(Graph&)>& pass, std::vector<Argument> outputs,
                    double tolerance = 1e-5) {
    graph_ = std::move(builder_).finish(std::move(outputs));
    const std::vector<Tensor> expected = run_graph(graph_, examples_);
    pass(graph_);
    verify(graph_);
    const std::vector<Tensor> actual = run_graph(graph_, examples_);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(allclose(actual[i].to(kDouble), expected[i].to(kDouble), tolerance, tolerance))
          << to_text(graph_);
    }
    return names_of(graph_);
  }

  void specialize_for_examples(Graph& graph) const {
    Values metas;
    for (size_t i = 0; i < examples_.size(); ++i)
      metas.emplace_back(meta_like(examples_[i], graph[graph.inputs[i]].dtype));
    specialize(graph, metas, kCPU);
  }

  std::string after_fusion(std::vector<Argument> outputs, double tolerance = 1e-5) {
    const auto pass = [&](Graph& graph) {
      specialize_for_examples(graph);
      fuse(graph, kCPU, Switches().set());
    };
    return after(pass, std::move(outputs), tolerance);
  }

  std::string after_converting(ScalarType dtype, std::vector<Argument> outputs) {
    const auto pass = [&](Graph& graph) {
      convert_dtype(graph, {kFloat, dtype});
      specialize_for_examples(graph);  // This lets the verifier check each variable's dtype.
    };
    return after(pass, std::move(outputs), 0.03);
  }

  Builder builder_;
  Graph graph_;
  std::vector<Tensor> examples_;
};

TEST_F(Passes, CanonicalizeGivesOneSpelling) {
  const Argument same = call(Op::to_dtype, {input(rand({1, 4, 2, 2})), literal(kFloat)});
  const Argument dropped = call(Op::dropout, {same, literal(0.5), literal(false)});
  const Argument image = call(Op::conv2d, {dropped, weight({4, 4, 1, 1})});
  const Argument wide =
      call(Op::to_dtype, {call(Op::unsqueeze_, {image, literal(0)}), literal(kDouble)});
  EXPECT_EQ(after(canonicalize, {wide}), "convolution unsqueeze _to_copy");
}

TEST_F(Passes, FunctionalizeKeepsWritesThatShow) {
  const Argument x = input(randn({3}));
  const Argument hidden = call(Op::relu_, {call(Op::neg, {x})});
  const Argument base = call(Op::neg, {x});
  call(Op::relu_, {call(Op::alias, {base})});
  const Argument compared = call(Op::gt__Scalar, {call(Op::neg, {x}), literal(0)});
  EXPECT_EQ(after(functionalize, {hidden, base, compared}),
            "neg relu neg alias relu_ neg gt_.Scalar");
}

TEST_F(Passes, PinLayoutsOnlyWhereStridesMatter) {
  const Argument x = input(randn({2, 3}));
  const Argument plain = call(Op::view, {call(Op::neg, {x}), Argument::integers(6)});
  const Argument read =
      call(Op::as_strided, {call(Op::exp, {x}), Argument::integers(2), Argument::integers(2)});
  EXPECT_EQ(after(pin_layouts, {plain, read}), "neg reshape exp lay_out as_strided");
}

TEST_F(Passes, RemoveCopiesKeepsThoseThatAreWrittenOrReturned) {
  const Argument x = input(randn({3}));
  const Argument sum = call(Op::exp, {call(Op::clone, {x})});
  const Argument written = call(Op::exp, {call(Op::zero_, {call(Op::clone, {x})})});
  EXPECT_EQ(after(remove_copies, {sum, written, call(Op::clone, {x})}),
            "exp clone zero_ exp clone");
}

TEST_F(Passes, RemoveDeadCodeKeepsWritesToInputs) {
  const Argument x = input(randn({3}));
  call(Op::zero_, {call(Op::exp, {x})});
  call(Op::relu_, {x});
  EXPECT_EQ(after(remove_dead_code, {}), "relu_");
}

TEST_F(Passes, FoldConstantsLeavesRandomNodes) {
  const Argument table = call(Op::exp, {weight({3})});
  call(Op::rand_like, {table});
  EXPECT_EQ(after(fold_small_constants, {call(Op::add_Tensor, {input(randn({3})), table})}),
            "rand_like add.Tensor");
}

TEST_F(Passes, FoldBatchNorm) {
  const Argument no = literal(false);
  const Argument result =
      call(Op::batch_norm, {convolve(input(randn({1, 4, 2, 2}))), weight({4}), weight({4}),
                            weight({4}), weight({4}), no, literal(0.1), literal(1e-3), no});
  EXPECT_EQ(after(fold_batch_norm, {result}), "convolution");
}

TEST_F(Passes, FindRmsNorm) {
  const Argument x = input(randn({2, 8}));
  const Argument square = call(Op::pow_Tensor_Scalar, {x, literal(2)});
  const Argument mean = call(Op::mean_dim, {square, Argument::integers(-1), literal(true)});
  const Argument scale = call(Op::rsqrt, {call(Op::add_Tensor, {mean, literal(1e-3)})});
  const Argument result = call(Op::mul_Tensor, {weight({8}), call(Op::mul_Tensor, {x, scale})});
  EXPECT_EQ(after(find_rms_norm, {result}), "rms_norm");
}

TEST_F(Passes, MergeProjections) {
  const Argument x = input(randn({2, 8}));
  const Argument first = call(Op::linear, {x, weight({8, 8}), weight({8})});
  const Argument second = call(Op::linear, {x, weight({8, 8})});
  EXPECT_EQ(after(merge_projections, {call(Op::mul_Tensor, {first, second})}),
            "linear narrow narrow mul.Tensor");
}

TEST_F(Passes, MakeChannelsLast) {
  const Argument result = convolve(input(randn({1, 4, 3, 3})));
  after([](Graph& graph) { make_channels_last(graph, kCPU); }, {result});
  EXPECT_EQ(graph_[graph_.inputs[0]].order, (Shape{1, 3, 2, 0}));
}

TEST_F(Passes, ComposeViewsUndoesATurnAndItsInverse) {
  Argument value = input(randn({2, 3, 4}));
  for (int turn = 0; turn < 2; ++turn)
    value = call(Op::contiguous, {call(Op::transpose_int, {value, literal(0), literal(1)})});
  const auto pass = [&](Graph& graph) {
    specialize_for_examples(graph);
    compose_views(graph);
  };
  EXPECT_EQ(after(pass, {call(Op::neg, {value})}), "reshape neg");
}

TEST_F(Passes, SpecializeTurnsSizesIntoLiterals) {
  const Argument x = input(randn({5}));
  const Argument result = call(Op::mul_Tensor, {x, call(Op::sym_size_int, {x, literal(0)})});
  EXPECT_EQ(after([&](Graph& graph) { specialize_for_examples(graph); }, {result}), "mul.Tensor");
  EXPECT_EQ(first_dynamic_node(graph_), nullptr);
}

TEST_F(Passes, SpecializeReportsAnErrorButNotADependenceOnData) {
  const Argument x = input(randn({5}));
  const Argument places = Argument::of(builder_.declare({.name = "places", .dtype = kLong}));
  builder_.add(make_node(Op::nonzero, {x}, places.id, {}));
  const Argument element = call(Op::select_int, {x, literal(0), literal(4)});
  const Graph graph = std::move(builder_).finish({places, element});
  Graph fitting = graph, too_short = graph;
  specialize_for_examples(fitting);
  EXPECT_EQ(first_dynamic_node(fitting), fitting.nodes.data());
  EXPECT_THROW(specialize(too_short, {Value(empty({3}, kMeta))}, kCPU), Error);
}

TEST_F(Passes, ConvertDtypeNeedsNoCastBetweenLayers) {
  const Argument hidden = call(Op::gelu, {call(Op::linear, {input(rand({2, 4})), weight({4, 4})})});
  EXPECT_EQ(after_converting(kHalf, {call(Op::linear, {hidden, weight({4, 4})})}),
            "linear gelu linear");
}

TEST_F(Passes, ConvertDtypeKeepsASquareWideUntilItsRoot) {
  const Argument first = call(Op::linear, {input(rand({2, 4}) + 300), weight({4, 4})});
  const Argument y = call(Op::linear, {first, weight({4, 4})});
  const Argument root = call(Op::sqrt, {call(Op::square, {y})});
  EXPECT_EQ(after_converting(kHalf, {root}), "linear linear cast square sqrt cast");
}

TEST_F(Passes, FusionTakesAnEpilogueAndAChain) {
  const Argument x = input(randn({2, 4}));
  const Argument sum = call(Op::add_Tensor, {call(Op::linear, {x, weight({4, 4})}), x});
  const Argument result = call(Op::sin, {call(Op::neg, {call(Op::relu, {sum})})});
  EXPECT_EQ(after_fusion({result}), "{linear add.Tensor relu} {neg sin}");
}

TEST_F(Passes, FusionRoundsBeforeADecision) {
  const Argument third = call(Op::div_Tensor, {input(arange(1, 50, kBFloat16)), literal(3)});
  const Argument whole = call(Op::floor, {call(Op::mul_Tensor, {third, literal(3)})});
  EXPECT_EQ(after_fusion({call(Op::neg, {whole})}, 0), "{div.Tensor} {mul.Tensor} {floor neg}");
}

}  // namespace
}  // namespace tenon::program
