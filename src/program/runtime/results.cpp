#include "program/runtime/results.h"

#include <tenon/functions.h>

#include "core/overlap.h"
#include "program/ir/layout.h"

namespace tenon::program {
namespace {

Tensor as_tensor(const Value& output) {
  if (const auto* number = output.get_if<Scalar>()) return scalar_tensor(*number, number->type());
  return output.get_if<Tensor>() != nullptr ? output.toTensor() : Tensor();
}

void check_fits(size_t index, const Tensor& result, const Tensor& target) {
  if (!result.defined()) return;
  TENON_CHECK(target.defined() && target.sizes() == result.sizes() &&
                  target.scalar_type() == result.scalar_type(),
              "expected output {} to be {} of shape {}", index, result.scalar_type(),
              result.sizes());
}

}  // namespace

std::vector<Tensor> own_results(const Values& outputs, const std::vector<bool>& fresh,
                                ArrayRef<Shape> orders, TensorList returnable) {
  std::vector<Tensor> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Tensor& result = results.emplace_back(as_tensor(outputs[i]));
    if (!result.defined()) continue;
    const auto* input =
        fresh[i] ? returnable.end() : std::ranges::find_if(returnable, [&](const Tensor& given) {
          return given.scalar_type() == result.scalar_type() &&
                 overlap_between(given, result) == Overlap::kSame;
        });
    if (input != returnable.end()) {
      result = *input;
      continue;
    }
    result = fresh[i] ? laid_out(result, orders[i])
                      : empty_in_order(result.sizes(), orders[i], result.options()).copy_(result);
  }
  return results;
}

void check_targets(TensorList metas, TensorList targets) {
  for (size_t i = 0; i < targets.size(); ++i) {
    check_fits(i, metas[i], targets[i]);
    if (!targets[i].defined()) continue;
    check_writable(targets[i], "an output");
    for (size_t earlier = 0; earlier < i; ++earlier) {
      const Overlap overlap = targets[earlier].defined()
                                  ? overlap_between(targets[earlier], targets[i])
                                  : Overlap::kNone;
      TENON_CHECK(overlap == Overlap::kNone || overlap == Overlap::kPossible,
                  "expected outputs {} and {} to share no memory", earlier, i);
    }
  }
}

void copy_results(const Values& outputs, TensorList targets) {
  std::vector<Tensor> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Tensor& result = results.emplace_back(as_tensor(outputs[i]));
    check_fits(i, result, targets[i]);
    for (size_t other = 0; result.defined() && other < targets.size(); ++other) {
      const Overlap overlap =
          targets[other].defined() ? overlap_between(result, targets[other]) : Overlap::kNone;
      if (overlap != Overlap::kNone && !(other == i && overlap == Overlap::kSame))
        result = result.clone();
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].defined() && overlap_between(results[i], targets[i]) != Overlap::kSame)
      targets[i].copy_(results[i]);
  }
}

}  // namespace tenon::program
