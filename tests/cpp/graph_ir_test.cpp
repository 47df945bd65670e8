// The builder, the printer, the verifier and the alias analysis.
#include "graphs.h"
#include "program/ir/aliases.h"

namespace tenon::program {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Graph scaled_relu() {
  Builder builder;
  const Argument x = builder.input("x", ones({2, 3}));
  const Argument gain = builder.constant("gain", ones({3}), /*learned=*/true);
  const Argument product = builder.call(Op::multiply_Tensor, {x, gain});
  const Argument sum = builder.call(Op::add_Tensor, {product, x, literal(2)});
  const Argument result = builder.call(Op::add_Tensor, {sum, literal(0.5)});
  return std::move(builder).finish({result, Argument()});
}

TEST(GraphPrinter, ShowsEachDefinitionOnce) {
  EXPECT_EQ(to_text(scaled_relu()),
            "%x: float32[2, 3] = input\n"
            "%gain: float32[3] = parameter\n"
            "%mul: float32[2, 3] = mul.Tensor(%x, %gain)\n"
            "%add: float32[2, 3] = add.Tensor(%mul, %x, 2)\n"
            "%add.1: float32[2, 3] = add.Tensor(%add, 0.5)\n"
            "return %add.1, None\n");
}

TEST(GraphVerifier, NamesWhatIsWrong) {
  const auto expect_problem = [](const char* message, void (*spoil)(Graph&)) {
    Graph graph = scaled_relu();
    verify(graph);
    spoil(graph);
    EXPECT_THAT([&] { verify(graph); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  expect_problem("mul is read before", [](Graph& g) { std::swap(g.nodes[0], g.nodes[1]); });
  expect_problem("mul is defined twice", [](Graph& g) { g.nodes.push_back(g.nodes[0]); });
  expect_problem("takes 3 arguments", [](Graph& g) { g.nodes[1].arguments.pop_back(); });
  expect_problem("a removed node", [](Graph& g) { g.nodes[0].remove(); });
  expect_problem("out of range", [](Graph& g) { g.outputs[0].id = 99; });
  expect_problem("gain is declared float64", [](Graph& g) { g[1].dtype = kDouble; });
}

TEST(GraphBuilder, BindsArgumentsByName) {
  const native::Operator& add = detail::operator_row(Op::add_Tensor);
  const auto bound = Builder::bind(add, {{"other", literal(2)}, {"self", literal(3)}});
  const std::vector<Argument> arguments = bound.value_or(std::vector<Argument>());
  ASSERT_EQ(arguments.size(), 3);
  EXPECT_TRUE(arguments[0].is_number(3) && arguments[1].is_number(2) && arguments[2].is_number(1));
  EXPECT_FALSE(Builder::bind(add, {{"self", literal(3)}}));
  EXPECT_FALSE(Builder::bind(add, {{"self", {}}, {"other", {}}, {"beta", {}}}));
}

TEST(GraphBuilder, UpdatesLandAllAtOnce) {
  Builder builder;
  const Tensor first = full({1}, 1.0), second = full({1}, 2.0);
  const Argument a = builder.constant("a", first, false), b = builder.constant("b", second, false);
  const Graph graph = std::move(builder).finish({a}, {{a.id, b}, {b.id, a}});
  EXPECT_EQ(run_graph(graph, {})[0].item<float>(), 1);
  EXPECT_EQ(first.item<float>(), 2);
  EXPECT_EQ(second.item<float>(), 1);
}

TEST(GraphAliases, AWriteThroughAViewPinsItsSetAlone) {
  Builder builder;
  const Argument x = builder.input("x", ones({2, 3}));
  const Argument y = builder.call(Op::neg, {x}), view = builder.call(Op::t, {y});
  builder.call(Op::zero_, {view});
  const Argument z = builder.call(Op::exp, {y});
  const Aliases aliases(std::move(builder).finish({z}));
  EXPECT_EQ(aliases.set_of(y.id), aliases.set_of(view.id));
  EXPECT_TRUE(aliases.is_written(y.id));
  EXPECT_FALSE(aliases.is_pinned(x.id) || aliases.is_pinned(z.id));
}

TEST(GraphAliases, AnInputMayOverlapAWrittenOneOfItsDtype) {
  Builder builder;
  const Argument written = builder.input("written", ones({2}));
  const Argument alike = builder.input("alike", ones({2}));
  const Argument other = builder.input("other", ones({2}, kLong));
  builder.call(Op::zero_, {written});
  const Aliases aliases(std::move(builder).finish({alike, other}));
  EXPECT_TRUE(aliases.is_pinned(alike.id) && !aliases.is_written(alike.id));
  EXPECT_FALSE(aliases.is_pinned(other.id));
}

TEST(GraphAliases, ACondTellsWhatItsBranchesDo) {
  const auto branch = [](bool touches) {
    Builder builder;
    const Argument a = builder.input("a", ones({2})), b = builder.input("b", ones({2}, kLong));
    if (touches) builder.call(Op::zero_, {a});
    if (touches) builder.call(Op::as_strided, {b, Argument::integers(1), Argument::integers(1)});
    return std::move(builder).finish({});
  };
  const Control cond = make_control({Control::kCond}, {branch(false), branch(true)});
  EXPECT_THAT(cond.writes, testing::ElementsAre(true, false));
  EXPECT_THAT(cond.reads_strides, testing::ElementsAre(false, true));
}

}  // namespace
}  // namespace tenon::program
