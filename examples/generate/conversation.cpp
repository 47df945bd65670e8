#include "conversation.h"

Conversation::Conversation(const tenon::Program& model) : session_(model.session()) {
  const std::vector<tenon::TensorInfo>& inputs = model.inputs();
  if (inputs.size() < 2 || inputs[0].name != "input_ids")
    throw tenon::Error("expected a language model with a cache; export it with export_model.py");
  has_static_cache_ = inputs[1].name == "cache_position";
  for (size_t i = 2; i < inputs.size(); ++i) {
    std::vector<int64_t> sizes = inputs[i].example;
    sizes.at(2) = 0;
    cache_.push_back(
        tenon::empty(sizes, tenon::TensorOptions(model.device()).dtype(inputs[i].dtype)));
  }
}

tenon::Tensor Conversation::append(const tenon::Tensor& tokens) {
  const int64_t end = length_ + tokens.size(1);
  const auto integers = tenon::TensorOptions(session_.device()).dtype(tenon::kLong);
  std::vector<tenon::Tensor> inputs{tokens, has_static_cache_
                                                ? tenon::arange(length_, end, integers)
                                                : tenon::ones({1, end}, integers)};
  inputs.insert(inputs.end(), cache_.begin(), cache_.end());
  const std::vector<tenon::Tensor> outputs = session_(inputs);
  cache_.assign(outputs.begin() + 1, outputs.end());
  length_ = end;
  return outputs[0].select(1, -1);
}
