template <class T>
__global__ void snake(const T* input, const T* frequency, T* out, long long count,
                      long long channels, long long length, double eps) {
  const long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const T rate = frequency[i / length % channels];
  const T wave = sin(rate * input[i]);
  out[i] = input[i] + wave * wave / (rate + static_cast<T>(eps));
}
