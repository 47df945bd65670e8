#include "program/ir/control.h"

#include <tenon/functions.h>

#include "program/ir/interpreter.h"

namespace tenon::program {
namespace {

bool holds(const Value& predicate) {
  const auto* flag = predicate.get_if<Tensor>();
  return (flag != nullptr ? flag->item() : predicate.toScalar()).toBool();
}

Tensor dense_copy(const Value& value) { return value.toTensor().clone(MemoryFormat::Contiguous); }

void check_results(const Values& results, size_t count) {
  TENON_CHECK(results.size() == count,
              "the graph is damaged (a loop's body returns {} values, not {}); export it again",
              results.size(), count);
}

// Gives the carried operands their next values.
void carry(const Values& results, size_t count, Values& operands) {
  for (size_t i = 0; i < count; ++i) {
    const Tensor &before = operands[i].toTensor(), &after = results[i].toTensor();
    TENON_CHECK(after.sizes() == before.sizes(),
                "expected a loop to keep the shape {} of what it carries, got {}", before.sizes(),
                after.sizes());
    operands[i] = results[i];
  }
}

Values run_while(const Control& loop, Values operands, Device device) {
  const Interpreter condition(*loop.bodies[0]), body(*loop.bodies[1]);
  while (!device.is_meta()) {
    const Values goes_on = condition.run(operands, device);
    check_results(goes_on, 1);
    if (!holds(goes_on[0])) break;
    const Values results = body.run(operands, device);
    check_results(results, loop.carried);
    carry(results, loop.carried, operands);
  }
  operands.resize(loop.carried);
  for (Value& result : operands) result = dense_copy(result);
  return operands;
}

// Returns the sliced operands, with the sliced dimension first.
std::vector<Tensor> sliced_operands(const Control& loop, const Values& operands) {
  std::vector<Tensor> sliced;
  for (const int64_t dim : loop.sliced_dims) {
    sliced.push_back(operands[loop.carried + sliced.size()].toTensor().movedim(dim, 0));
    TENON_CHECK(sliced.back().size(0) == sliced[0].size(0),
                "expected operands of one length to loop over, got {} and {}", sliced[0].size(0),
                sliced.back().size(0));
  }
  TENON_CHECK(!sliced.empty(), "expected an operand to loop over");
  return sliced;
}

Values run_scan(const Control& loop, Values operands, Device device) {
  const Interpreter body(*loop.bodies[0]);
  const std::vector<Tensor> sliced = sliced_operands(loop, operands);
  const int64_t length = sliced[0].size(0);
  std::vector<Tensor> stacks;
  const auto run_step = [&](const Values& inputs, Device where) {
    Values results = body.run(inputs, where);
    check_results(results, loop.carried + loop.stacked_dims.size());
    for (size_t i = loop.carried + stacks.size(); i < results.size(); ++i) {
      Shape shape(results[i].toTensor().sizes());
      shape.insert(0, length);
      stacks.push_back(empty(shape, results[i].toTensor().options().device(device)));
    }
    return results;
  };
  if (length == 0 || device.is_meta()) {
    Values examples = operands;
    for (size_t i = 0; i < examples.size(); ++i) {
      const auto* tensor = operands[i].get_if<Tensor>();
      if (tensor == nullptr) continue;
      const bool is_sliced = i >= loop.carried && i < loop.carried + sliced.size();
      examples[i] = empty(is_sliced ? sliced[i - loop.carried].sizes().slice(1) : tensor->sizes(),
                          tensor->options().device(kMeta));
    }
    run_step(examples, kMeta);
  }
  for (int64_t step = 0; step < length && !device.is_meta(); ++step) {
    for (size_t i = 0; i < sliced.size(); ++i) operands[loop.carried + i] = sliced[i][step];
    const Values results = run_step(operands, device);
    for (size_t i = 0; i < stacks.size(); ++i) {
      const Tensor &result = results[loop.carried + i].toTensor(), slot = stacks[i][step];
      TENON_CHECK(result.sizes() == slot.sizes(),
                  "expected results of one shape to stack, got {} and {}", slot.sizes(),
                  result.sizes());
      slot.copy_(result);
    }
    carry(results, loop.carried, operands);
  }
  operands.resize(loop.carried);
  for (Value& result : operands) result = dense_copy(result);
  for (size_t i = 0; i < stacks.size(); ++i)
    operands.emplace_back(stacks[i].movedim(0, loop.stacked_dims[i]));
  return operands;
}

Values run_associative_scan(const Control& loop, const Values& operands, Device device) {
  const Interpreter body(*loop.bodies[0]);
  std::vector<Tensor> totals = sliced_operands(loop, operands);
  for (Tensor& total : totals) total = dense_copy(total);
  // The body joins what `earlier` and `later` pick from each operand, and the result replaces the
  // latter.
  const auto join = [&](auto earlier, auto later) {
    Values inputs;
    for (const Tensor& total : totals) inputs.emplace_back(earlier(total));
    for (const Tensor& total : totals) inputs.emplace_back(later(total));
    inputs.insert(inputs.end(), operands.begin() + std::ssize(totals), operands.end());
    Values results = body.run(inputs, device);
    check_results(results, totals.size());
    for (Value& result : results) result = dense_copy(result);  // It may be one of the inputs.
    for (size_t i = 0; i < totals.size(); ++i) later(totals[i]).copy_(results[i].toTensor());
  };
  const int64_t length = totals[0].size(0);
  const bool takes_all_slices = std::ranges::all_of(loop.bodies[0]->nodes, &Node::is_pointwise) &&
                                std::ranges::all_of(totals, [&](const Tensor& total) {
                                  return total.sizes() == totals[0].sizes();
                                });
  // A pointwise body runs on many slices at once, and each step then doubles their reach.
  for (int64_t reach = 1; takes_all_slices && reach < length; reach *= 2)
    join([&](const Tensor& total) { return total.slice(0, 0, -reach); },
         [&](const Tensor& total) { return total.slice(0, reach); });
  for (int64_t step = 1;
       !takes_all_slices && step < (device.is_meta() ? std::min<int64_t>(length, 2) : length);
       ++step)
    join([&](const Tensor& total) { return total[step - 1]; },
         [&](const Tensor& total) { return total[step]; });
  return {totals.begin(), totals.end()};
}

}  // namespace

Values run_control(const Control& control, const Values& arguments, Device device) {
  const Values& operands = arguments[1].toList();
  TENON_CHECK(operands.size() == control.writes.size(), "expected {} operands, got {}",
              control.writes.size(), operands.size());
  switch (control.kind) {
    case Control::kWhile: return run_while(control, operands, device);
    case Control::kScan: return run_scan(control, operands, device);
    case Control::kAssociativeScan: return run_associative_scan(control, operands, device);
    case Control::kCond: break;
  }
  return Interpreter(*control.bodies[holds(arguments[0]) ? 0 : 1]).run(operands, device);
}

}  // namespace tenon::program
