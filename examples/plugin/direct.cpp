// Calls the plug-in's operator as a typed function, and then by name.
#include <audio/operators.h>
#include <tenon/tenon.h>

#include <iostream>

int main() {
  const tenon::Device device = tenon::cuda::is_available() ? tenon::kCUDA : tenon::kCPU;
  const tenon::Tensor x = tenon::ones({1, 2, 1}, device);
  const tenon::Tensor frequency = tenon::tensor({1.F, 2.F}).to(device);
  const tenon::Tensor typed = audio::snake(x, frequency);
  std::cout << typed.flatten() << '\n';

  audio::register_operators();
  return tenon::call("audio::snake", {x, frequency})[0].toTensor().equal(typed) ? 0 : 1;
}
