#include "program/ir/interpreter.h"

#include <tenon/functions.h>

#include "core/shape.h"
#include "native/fused/quantized.h"
#include "program/ir/control.h"
#include "program/ir/layout.h"
#include "program/ir/uses.h"

namespace tenon::program {
namespace {

Values run(const Call& call, const Values& arguments, Device) {
  return detail::invoke(*call.row, arguments);
}

Values run(const SizeArithmetic& arithmetic, const Values& arguments, Device) {
  std::vector<Scalar> numbers;
  for (const Value& argument : arguments) numbers.push_back(argument.toScalar());
  return {(*arithmetic.function)(numbers)};
}

Values run(const Cast& cast, const Values& arguments, Device) {
  const Tensor& input = arguments[0].toTensor();
  const Tensor out = empty_like(input, cast.dtype);
  fused::cast_into(out, input);
  return {out};
}

Values run(const LayOut& lay_out, const Values& arguments, Device) {
  const Tensor dense = laid_out(arguments[0].toTensor(), lay_out.order);
  return {dense.storage_offset() == 0 ? dense : dense.clone()};
}

Values run(const Rearrange& rearrange, const Values& arguments, Device) {
  const Tensor base = laid_out(arguments[0].toTensor(), rearrange.base_order);
  const Tensor result = rearrange.arrangement.over(base).reshape(rearrange.sizes);
  return {rearrange.order ? laid_out(result, *rearrange.order) : result};
}

Values run(const QuantizedLinear& linear, const Values& arguments, Device) {
  return {fused::quantized_linear(arguments[0].toTensor(), linear.weight,
                                  arguments[2].isNone() ? Tensor() : arguments[2].toTensor())};
}

Values run(const Dequantize& expansion, const Values& arguments, Device device) {
  const ScalarType dtype = *arguments[1].get_if<ScalarType>();
  if (!arguments[0].isNone())
    return {fused::dequantized(*expansion.weight, dtype, device, arguments[0].toTensor())};
  const Tensor matrix = fused::dequantized(*expansion.weight, dtype, device);
  const Shape& sizes = expansion.sizes;
  return {sizes.size() == 4
              ? matrix.as_strided(sizes, dense_strides(sizes, MemoryFormat::ChannelsLast))
              : matrix.view(sizes)};
}

Values run(const Control& control, const Values& arguments, Device device) {
  return run_control(control, arguments, device);
}

template <class Other>
requires std::is_same_v<Other, Region> || std::is_same_v<Other, Unsupported> ||
    std::is_same_v<Other, Removed>
        Values run(const Other&, const Values&, Device) {
  fail_internally("the node cannot run by itself");
}

}  // namespace

Values resolve(ArrayRef<Argument> arguments, Device device, FunctionRef<Value(VariableId)> lookup) {
  Values values;
  values.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    switch (argument.kind) {
      case Argument::kLiteral: values.push_back(argument.value); break;
      case Argument::kVariable: values.push_back(lookup(argument.id)); break;
      case Argument::kList: values.emplace_back(resolve(argument.items, device, lookup)); break;
      case Argument::kDevice: values.emplace_back(device); break;
    }
  }
  return values;
}

Values run_node(const Node& node, const Values& arguments, Device device) try {
  return std::visit([&](const auto& operation) { return run(operation, arguments, device); },
                    node.operation);
} catch (Error& error) {
  error.set_operator(location_of(node));
  throw;
}

std::optional<Values> infer(const Node& node, FunctionRef<Value(VariableId)> lookup) try {
  return run_node(node, resolve(node.arguments, kMeta, lookup), kMeta);
} catch (const OutOfMemoryError&) {
  throw;
} catch (const detail::InternalError&) {
  throw;
} catch (const Error&) {
  if (!node.has(Tag::kDataDependent)) throw;
  return std::nullopt;  // If the cause is a bad argument instead, the node says so when it runs.
}

Values run_region(const Graph& graph, const Node& node, const Values& arguments, Device device,
                  TensorList buffers) try {
  const fused::Kernel& kernel = *node.as<Region>()->kernel;
  std::vector<Tensor> results;
  for (const Argument& result : node.results) {
    const Tensor& meta = graph[result.id].meta;
    const TensorOptions options = meta.options().device(device);
    if (graph.is_generic) {
      const Shape sizes = kernel.result_sizes(arguments, results.size());
      results.push_back(meta.is_contiguous()
                            ? empty(sizes, options)
                            : empty_in_order(sizes, order_of(meta.strides()), options));
    } else if (!buffers.empty() && buffers[result.id].defined()) {
      results.push_back(buffers[result.id]);
    } else {
      results.push_back(empty_strided(meta.sizes(), meta.strides(), options));
    }
  }
  if (!device.is_meta() && (results.empty() || results[0].numel() > 0))
    kernel.run(arguments, results);
  return {results.begin(), results.end()};
} catch (Error& error) {
  error.set_operator(location_of(node));
  throw;
}

Interpreter::Interpreter(const Graph& graph) : graph_(graph), last_read_(graph.nodes.size()) {
  const Uses uses(graph);
  for (VariableId id = 0; id < graph.variable_count(); ++id) {
    const int last = uses.readers(id).empty() ? uses.producer(id) : uses.readers(id).back();
    if (last != Uses::kNone && last < std::ssize(last_read_)) last_read_[last].push_back(id);
  }
}

Values Interpreter::run(ArrayRef<Value> inputs, Device device, TensorList buffers,
                        const Watcher* watcher) const {
  TENON_CHECK(inputs.size() == graph_.inputs.size(), "expected {} operands, got {}",
              graph_.inputs.size(), inputs.size());
  Values values(graph_.variables.size());
  for (size_t i = 0; i < inputs.size(); ++i) values[graph_.inputs[i]] = inputs[i];
  const auto lookup = [&](VariableId id) {
    const Variable& variable = graph_[id];
    if (!variable.constant.defined()) return values[id];
    if (device.is_meta()) return Value(variable.meta);
    return Value(!buffers.empty() && buffers[id].defined() ? buffers[id] : variable.constant);
  };
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    const Node& node = graph_.nodes[index];
    const auto run_it = [&] {
      const Values arguments = resolve(node.arguments, device, lookup);
      const Values results = node.as<Region>() != nullptr
                                 ? run_region(graph_, node, arguments, device, buffers)
                                 : run_node(node, arguments, device);
      for_each_result(node.results, results,
                      [&](VariableId id, const Value& value) { values[id] = value; });
    };
    if (watcher != nullptr) {
      (*watcher)(node, run_it, graph_, values);
    } else {
      run_it();
    }
    for (const VariableId id : last_read_[index]) values[id] = {};
  }
  return resolve(graph_.outputs, device, lookup);
}

}  // namespace tenon::program
