// The Snake activation of audio models, for [batch, channels, time].
#include <audio/native.h>

#include <cmath>

namespace audio::native {
namespace {

template <class T>
void fill(const Tensor& self, const Tensor& frequency, double eps, const Tensor& out) {
  const auto input = self.accessor<T, 3>();
  const auto rates = frequency.accessor<T, 1>();
  auto result = out.accessor<T, 3>();
  for (int64_t sample = 0; sample < self.size(0); ++sample) {
    for (int64_t channel = 0; channel < self.size(1); ++channel) {
      for (int64_t step = 0, length = self.size(2); step < length; ++step) {
        const T x = input[sample][channel][step], wave = std::sin(rates[channel] * x);
        result[sample][channel][step] = x + wave * wave / (rates[channel] + static_cast<T>(eps));
      }
    }
  }
}

}  // namespace

TensorSpec snake_meta(const Tensor& self, const Tensor& frequency, double) {
  if (self.dim() != 3 || frequency.sizes() != self.sizes().slice(1, 1) ||
      frequency.scalar_type() != self.scalar_type())
    throw tenon::Error(
        "expected self [batch, channels, time], and frequency [channels] of its dtype");
  return {self.sizes().vec(), self.scalar_type()};
}

void snake_cpu(const Tensor& self, const Tensor& frequency, double eps, const Tensor& out) {
  (self.scalar_type() == tenon::kFloat ? fill<float> : fill<double>)(self, frequency, eps, out);
}

void snake_cuda(const Tensor& self, const Tensor& frequency, double eps, const Tensor& out) {
  using tenon::extension::CudaKernel;
  static const CudaKernel narrow(snake_cu, "snake<float>"), wide(snake_cu, "snake<double>");
  constexpr unsigned kThreads = 256;
  const auto blocks = static_cast<unsigned>((self.numel() + kThreads - 1) / kThreads);
  (self.scalar_type() == tenon::kFloat ? narrow : wide)
      .launch({{blocks}, {kThreads}}, {self.contiguous(), frequency.contiguous(), out, self.numel(),
                                       self.size(1), self.size(2), eps});
}

}  // namespace audio::native
