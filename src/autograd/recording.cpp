#include "autograd/recording.h"

#include "autograd/history.h"
#include "autograd/operator_node.h"

namespace tenon::autograd {
namespace {

// These return a copy that owns its contents. codegen/gradients.py names the same types.
template <class T>
const T& owned(const T& value) {
  return value;
}
template <class T>
std::vector<T> owned(ArrayRef<T> list) {
  return list.vec();
}
template <class T>
std::optional<std::vector<T>> owned(OptionalArrayRef<T> list) {
  return list ? std::optional(list->vec()) : nullopt;
}
std::string owned(std::string_view text) { return std::string(text); }
std::optional<std::string> owned(std::optional<std::string_view> text) {
  return text ? std::optional(owned(*text)) : nullopt;
}

}  // namespace

void CallScope::begin(bool records_inner_calls) noexcept {
  ThreadModes& modes = thread_modes();
  ++modes.recorded_calls;
  modes.records = records_inner_calls;
}

void CallScope::end() noexcept {
  ThreadModes& modes = thread_modes();
  modes.records = true;  // A scope is active only where GradMode was enabled.
  if (--modes.recorded_calls == 0) forget_saved_tensors();
}

Recording::Recording(const Derivative& derivative, bool is_in_place)
    : node_(std::make_shared<OperatorNode>(derivative)), is_in_place_(is_in_place) {
  node_->inputs.reserve(3);
  node_->values.reserve(8);
  node_->result_count = 0;
}

Recording::~Recording() = default;

void Recording::add_input(const Tensor& tensor) {
  const auto position = static_cast<uint8_t>(node_->values.size());
  Input& input = node_->inputs.emplace_back();
  if (tensor.defined()) input.metadata = Metadata(tensor);
  if (!has_dim(node_->derivative.constants, position)) input.edge = edge_of(tensor);
  node_->positions.push_back(position);
  tensors_.push_back(&tensor);
}

void Recording::add(const Tensor& tensor) { add(TensorList(tensor)); }

void Recording::add(const std::optional<Tensor>& tensor) {
  add(ArrayRef<std::optional<Tensor>>(tensor));
}

void Recording::add(TensorList tensors) {
  for (const Tensor& tensor : tensors) add_input(tensor);
  node_->values.emplace_back();
}

void Recording::add(ArrayRef<std::optional<Tensor>> tensors) {
  static constinit const Tensor undefined;
  for (const std::optional<Tensor>& tensor : tensors) add_input(tensor ? *tensor : undefined);
  node_->values.emplace_back();
}

template <class T>
void Recording::add(const T& value) {
  const auto position = static_cast<int64_t>(node_->values.size());
  const bool is_read = std::ranges::any_of(node_->derivative.formulas, [&](const Formula& formula) {
    return has_dim(formula.reads, position);
  });
  node_->values.push_back(is_read ? std::any(owned(value)) : std::any());
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENON_PLAIN(T) template void Recording::add<T>(const T&)
#define TENON_MAYBE(T) \
  TENON_PLAIN(T);      \
  TENON_PLAIN(std::optional<T>)
// NOLINTEND(bugprone-macro-parentheses)
TENON_MAYBE(Scalar);
TENON_MAYBE(int64_t);
TENON_MAYBE(double);
TENON_MAYBE(bool);
TENON_MAYBE(std::string_view);
TENON_MAYBE(ScalarType);
TENON_MAYBE(Device);
TENON_MAYBE(Layout);
TENON_MAYBE(MemoryFormat);
TENON_MAYBE(Generator);
TENON_PLAIN(TensorOptions);
TENON_PLAIN(IntArrayRef);
TENON_PLAIN(OptionalIntArrayRef);
TENON_PLAIN(ArrayRef<double>);
TENON_PLAIN(OptionalArrayRef<double>);
TENON_PLAIN(ArrayRef<Scalar>);
template void Recording::add(const std::array<bool, 2>&);
template void Recording::add(const std::array<bool, 3>&);
template void Recording::add(const std::array<bool, 4>&);

void Recording::begin() {
  OperatorNode& node = *node_;
  if (std::ranges::none_of(node.inputs, [](const Input& each) { return bool{each.edge}; })) {
    node_.reset();
    return;
  }
  if (is_in_place_ && tensors_[0]->defined()) check_may_record_write(*tensors_[0]);
  uint32_t reads = 0;
  for (const Formula& formula : node.derivative.formulas) {
    if (!node.serves(formula, [&](size_t i) { return bool{node.inputs[i].edge}; })) continue;
    reads |= formula.reads;
    node.reads_results |= formula.reads_results;
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!has_dim(reads, node.positions[i])) continue;
    node.saved_inputs.resize(tensors_.size());
    node.saved_inputs[i] = SavedTensor(*tensors_[i]);
  }
}

void Recording::add_result(const Tensor& result) {
  if (node_ == nullptr) return;
  OperatorNode& node = *node_;
  const size_t index = results_++;
  if (index < 32 && has_dim(node.reads_results, static_cast<int64_t>(index))) {
    node.saved_results.resize(index + 1);
    node.saved_results[index] = SavedTensor(result);
  }
  if (node.derivative.has_one_result && index > 0) return;
  node.result_count = index + 1;
  if (!node.derivative.has_one_result)
    node.results.push_back(result.defined() ? Metadata(result) : Metadata());
  if (!result.defined() || !is_floating_or_complex(result.scalar_type())) return;
  if (is_in_place_) return record_write(result, {node_, index});
  bool views_leaf = false;
  for (const Tensor* input : tensors_) {
    if (input->is_same(result)) return;  // The operator had nothing to do.
    views_leaf |= input->defined() && input->is_alias_of(result) && is_or_views_leaf(*input);
  }
  set_history(result, {node_, index});
  if (views_leaf) history_of(result).views_leaf = true;
}

void Recording::add_result(const std::vector<Tensor>& results) {
  for (const Tensor& result : results) add_result(result);
}

}  // namespace tenon::autograd
