#include "sampling.h"

tenon::Tensor sample(const tenon::Tensor& logits, const Sampling& sampling) {
  if (sampling.temperature == 0) return logits.argmax(-1, /*keepdim=*/true);
  const tenon::Tensor chances = (logits.to(tenon::kFloat) / sampling.temperature).softmax(-1);
  if (sampling.top_p == 1) return chances.multinomial(1);
  const auto [sorted, tokens] = chances.sort(-1, /*descending=*/true);
  const tenon::Tensor of_likelier_tokens = sorted.cumsum(-1) - sorted;
  return tokens.gather(-1,
                       sorted.masked_fill(of_likelier_tokens > sampling.top_p, 0).multinomial(1));
}
