// Choosing the next token from a model's logits, on their device.
#pragma once

#include <tenon/tenon.h>

struct Sampling {
  double temperature = 0;  ///< At 0, the likeliest token is chosen.
  double top_p = 1;  ///< Only the likeliest tokens that together have this probability are drawn.
};

/// Takes logits of [1, vocabulary], and returns a token as [1, 1].
tenon::Tensor sample(const tenon::Tensor& logits, const Sampling& sampling);
