/* Runs an exported model whose one input is float32 on ones, and prints the softmax of its first
 * output. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/c_api.h>

static void check(tenon_status status) {
  if (status == TENON_OK) return;
  fprintf(stderr, "%s\n", tenon_last_error());
  exit(1);
}

/* Returns ones in the shape of the model's first input. */
static tenon_value example_input(const tenon_program* model) {
  tenon_description input;
  tenon_value sizes = {.kind = TENON_INTEGERS}, ones;
  check(tenon_program_input(model, 0, &input));
  sizes.count = input.rank;
  sizes.as.integers = input.sizes;
  check(tenon_call("ones", &sizes, 1, &ones));
  return ones;
}

static void print(const tenon_tensor* tensor) {
  tenon_description description;
  size_t count = 1;
  check(tenon_tensor_describe(tensor, &description));
  for (size_t dim = 0; dim < description.rank; ++dim) count *= (size_t)description.sizes[dim];
  float* values = malloc(count * sizeof(float));
  check(tenon_tensor_to_bytes(tensor, values, count * sizeof(float)));
  for (size_t i = 0; i < count; ++i) printf("%g\n", values[i]);
  free(values);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s MODEL.pt2\n", argv[0]);
    return 2;
  }
  const tenon_value device = {
      .kind = TENON_TEXT, .name = "device", .as.text = tenon_gpu_count() > 0 ? "cuda" : "cpu"};
  tenon_program* model;
  check(tenon_program_load(argv[1], &device, 1, NULL, &model));

  tenon_value input = example_input(model), outputs, probabilities;
  check(tenon_program_run(model, &input, 1, &outputs));
  const tenon_value arguments[] = {outputs.as.items[0],
                                   {.kind = TENON_INTEGER, .name = "dim", .as.integer = -1}};
  check(tenon_call("softmax.int", arguments, 2, &probabilities));
  print(probabilities.as.tensor);

  tenon_value_free(&probabilities);
  tenon_value_free(&outputs);
  tenon_value_free(&input);
  tenon_program_free(model);
  return 0;
}
