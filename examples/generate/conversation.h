// One text that a language model continues, with its key-value cache.
#pragma once

#include <tenon/program.h>
#include <tenon/tenon.h>

class Conversation {
 public:
  /// The model is one that export_model.py wrote, with either kind of cache.
  explicit Conversation(const tenon::Program& model);

  /// Appends tokens of [1, count], and returns the logits for the one after them as [1,
  /// vocabulary].
  tenon::Tensor append(const tenon::Tensor& tokens);

 private:
  tenon::Program session_;
  bool has_static_cache_;
  std::vector<tenon::Tensor> cache_;  ///< A dynamic cache passes through each call.
  int64_t length_ = 0;
};
