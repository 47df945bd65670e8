- func: snake(Tensor self, Tensor frequency, float eps=1e-09) -> Tensor
  doc: Adds sin(frequency * self)^2 / (frequency + eps), with a frequency for each channel.
  dtypes: [float32, float64]
  dispatch: {CPU: snake_cpu, CUDA: snake_cuda}
