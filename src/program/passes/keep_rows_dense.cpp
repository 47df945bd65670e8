#include "program/ir/substitutions.h"
#include "program/passes/passes.h"
#include "program/passes/rewriter.h"

namespace tenon::program {

void keep_rows_dense(Graph& graph, Device device) {
  Rewriter rewriter(graph, device);
  Substitutions copies;
  rewriter.run([&](const Node& node) -> std::optional<Argument> {
    std::vector<Argument> arguments = node.arguments;
    if (!node.has(Tag::kFresh)) return std::nullopt;
    copies.apply(arguments);
    if (node.is_any({Op::layer_norm, Op::rms_norm})) {
      const Argument input = arguments[0];
      const Tensor meta = rewriter.meta(input);
      if (meta.size(-1) > 1 && meta.stride(-1) != 1 && rewriter.reads(input) > 1) {
        arguments[0] = rewriter.emit(Op::contiguous, {input});
        copies.set(input.id, arguments[0]);
      }
    }
    if (variables_in(arguments) == variables_in(node.arguments)) return std::nullopt;
    return rewriter.emit(node.op(), std::move(arguments));
  });
}

}  // namespace tenon::program
