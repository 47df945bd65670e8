#include "autograd/operator_node.h"

#include <tenon/functions.h>

#include <cctype>

namespace tenon::autograd {

std::string OperatorNode::name() const {
  std::string text;
  bool starts_word = true;
  for (const char letter : std::string_view(derivative.name)) {
    if (letter != '_') text += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = letter == '_';
  }
  return text + "Backward";
}

void OperatorNode::run(NodeGradients& gradients) {
  if (is_released) throw_already_released();
  uint32_t served = 0;
  for (const Formula& formula : derivative.formulas) served |= formula.gives;
  for (size_t i = 0; i < inputs.size(); ++i)
    TENON_CHECK(!gradients.is_wanted[i] || has_dim(served, positions[i]),
                "{} has no gradient for its argument {}; detach that tensor if it needs none",
                derivative.name, positions[i] + 1);
  for (const Formula& formula : derivative.formulas) {
    if (!serves(formula, [&](size_t i) { return gradients.is_wanted[i]; })) continue;
    Backward backward(*this, gradients, formula);
    formula.run(backward);
  }
}

void OperatorNode::release() {
  is_released |= !saved_inputs.empty() || !saved_results.empty();
  saved_inputs.clear();
  saved_results.clear();
}

std::vector<Tensor> Backward::filled_grads() const {
  std::vector<Tensor> filled = grads();
  for (size_t i = 0; i < filled.size(); ++i) {
    const Metadata& result = node_.results[i];
    if (!filled[i].defined()) filled[i] = tenon::zeros({}, result.options()).expand(result.sizes());
  }
  return filled;
}

size_t Backward::first_input(int position) const {
  return std::ranges::lower_bound(node_.positions, position) - node_.positions.begin();
}

Tensor Backward::tensor(int position) const {
  const size_t i = first_input(position);
  return node_.saved_inputs[i].get(node_.inputs[i].edge);
}

std::vector<Tensor> Backward::tensors(int position) const {
  std::vector<Tensor> found;
  for (size_t i = first_input(position); i < first_input(position + 1); ++i)
    found.push_back(node_.saved_inputs[i].get(node_.inputs[i].edge));
  return found;
}

std::vector<std::optional<Tensor>> Backward::optional_tensors(int position) const {
  std::vector<std::optional<Tensor>> found;
  for (const Tensor& each : tensors(position))
    found.push_back(each.defined() ? std::optional(each) : nullopt);
  return found;
}

const Metadata& Backward::metadata(int position) const {
  return node_.inputs[first_input(position)].metadata;
}

std::vector<Metadata> Backward::metadata_list(int position) const {
  std::vector<Metadata> found;
  for (size_t i = first_input(position); i < first_input(position + 1); ++i)
    found.push_back(node_.inputs[i].metadata);
  return found;
}

Tensor Backward::result(size_t index) const {
  const SavedTensor& saved = node_.saved_results[index];
  const bool has_history = GradMode::is_enabled() && index < node_.result_count &&
                           saved.defined() && is_floating_or_complex(saved.get({}).scalar_type());
  return saved.get(has_history ? Edge(node_.shared_from_this(), index) : Edge());
}

bool Backward::is_wanted(int position) const {
  for (size_t i = first_input(position); i < first_input(position + 1); ++i) {
    if (gradients_.is_wanted[i]) return true;
  }
  return false;
}

void Backward::give(const Tensor& gradient) {
  while (next_ < node_.inputs.size() && !has_dim(formula_.gives, node_.positions[next_])) ++next_;
  TENON_ASSERT(next_ < node_.inputs.size());
  gradients_.of_inputs[next_++] = gradient;
}

void Backward::give(const std::vector<Tensor>& gradients) {
  for (const Tensor& gradient : gradients) give(gradient);
}

}  // namespace tenon::autograd
