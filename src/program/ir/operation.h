// What a node does. An operation is plain data, so passes can compare, print and rewrite it.
#pragma once

#include <memory>
#include <variant>

#include "native/dispatch/operator_table.h"
#include "native/fused/kernel.h"
#include "program/ir/arithmetic.h"
#include "program/ir/arrangement.h"

namespace tenon::program {

struct Graph;

using native::Op;
using native::Tag;
using Values = std::vector<Value>;

/// Marks a node that a pass has removed, until Graph::compact() drops it.
struct Removed {};

/// Calls an operator of Tenon's or of a plug-in's, with one argument for each parameter.
struct Call {
  const native::Operator* row;
};

/// Does Python's arithmetic on numbers, such as sizes.
struct SizeArithmetic {
  const Arithmetic* function;
};

/// Converts a tensor between floating dtypes, as fused::cast_into() does.
struct Cast {
  ScalarType dtype;
};

/// Copies a tensor unless it is dense in this dimension order, from the start of its storage.
struct LayOut {
  Shape order;
};

/// Stands for a run of views and copies: it reads its argument through `arrangement`.
struct Rearrange {
  Arrangement arrangement;
  Shape base_order;  ///< The arrangement assumes that the argument is dense in this order.
  Shape sizes;
  std::optional<Shape> order;  ///< The result is made dense in this order, or else stays a view.
};

using WeightPtr = std::shared_ptr<const QuantizedWeight>;

/// Is a `linear` whose weight is quantised. It has that operator's parameters, with None for the
/// weight.
struct QuantizedLinear {
  WeightPtr weight;
};

/// Expands a quantised weight at each call. Its parameters are `indices` and `dtype`. With indices,
/// it looks up rows as `embedding` does.
struct Dequantize {
  WeightPtr weight;
  Shape sizes;  ///< A weight with four dimensions is channels-last.
};

/// Runs subgraphs, as PyTorch's higher-order operators do. Its arguments are a predicate, which
/// only kCond has, and a list of operands for the subgraphs' inputs. Build it with make_control().
struct Control {
  enum Kind {
    kCond,   ///< The first body runs if the predicate holds, and otherwise the second.
    kWhile,  ///< While the first body returns true, the second gives the carried operands new
             ///< values.
    /// The body takes a slice of each sliced operand in turn. Its first results are carried, and
    /// the others are stacked. A `map` and a `vmap` are scans that carry nothing.
    kScan,
    kAssociativeScan,  ///< The body joins an earlier and a later slice of the sliced operands.
  };

  Kind kind;
  std::vector<std::shared_ptr<const Graph>> bodies = {};
  size_t carried = 0;       ///< This many operands come first.
  Shape sliced_dims = {};   ///< The next operands are sliced along these.
  Shape stacked_dims = {};  ///< A scan stacks its other results along these.
  /// These say for each operand whether a body writes it, or reads its strides.
  std::vector<bool> writes = {}, reads_strides = {};
};

/// Runs several operators as one fused kernel.
struct Region {
  std::shared_ptr<const fused::Kernel> kernel;
  std::vector<std::string> parts;    ///< These are the names of the operators that it replaces.
  std::vector<size_t> written = {};  ///< The kernel writes the arguments at these positions.
};

/// Holds the place of an operator that Tenon lacks. A graph with one can be printed, but not run.
struct Unsupported {
  std::string name;
};

using Operation = std::variant<Removed, Call, SizeArithmetic, Cast, LayOut, Rearrange,
                               QuantizedLinear, Dequantize, Control, Region, Unsupported>;

/// Combines lambdas into one visitor for std::visit().
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace tenon::program
