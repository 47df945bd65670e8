// Continues the tokens on standard input, and prints each new token on a line as it comes.
#include <CLI/CLI.hpp>
#include <chrono>
#include <iostream>
#include <iterator>

#include "conversation.h"
#include "sampling.h"

namespace {

struct Request {
  std::string model, device = "cpu";
  bool bfloat16 = false;
  tenon::Quantization weights = tenon::Quantization::kNone;
  Sampling sampling;
  std::optional<uint64_t> seed;
  int64_t most_tokens = 256;
  std::vector<int64_t> stops;
};

tenon::Tensor read_prompt() {
  const std::vector<int64_t> tokens{std::istream_iterator<int64_t>(std::cin), {}};
  if (tokens.empty() || !std::cin.eof())
    throw tenon::Error(
        "expected the prompt on standard input, as token numbers with spaces between");
  return tenon::tensor(tokens).unsqueeze(0);
}

void generate(const Request& request) {
  if (request.seed) tenon::manual_seed(*request.seed);
  const auto dtype = request.bfloat16 ? std::optional(tenon::kBFloat16) : std::nullopt;
  Conversation conversation(tenon::Program::load(
      request.model, {.device = request.device, .dtype = dtype}, {}, request.weights));
  tenon::Tensor tokens = read_prompt();
  std::chrono::steady_clock::time_point first;
  int64_t count = 0;
  for (bool goes_on = true; goes_on && count < request.most_tokens; ++count) {
    tokens = sample(conversation.append(tokens), request.sampling);
    const auto token = tokens.item<int64_t>();  // This is the loop's only wait for a GPU.
    if (count == 0) first = std::chrono::steady_clock::now();
    std::cout << token << '\n' << std::flush;
    goes_on = std::ranges::count(request.stops, token) == 0;
  }
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - first;
  if (count > 1)
    std::cerr << static_cast<double>(count - 1) / spent.count() << " tokens a second\n";
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Continues the token numbers on standard input. chat.py turns them into text.");
  Request request;
  app.add_option("model", request.model, "A file from export_model.py.")->required();
  app.add_option("--device", request.device, "cpu, cuda or cuda:N.")->capture_default_str();
  app.add_flag("--bfloat16", request.bfloat16, "Run in bfloat16 instead of the file's dtype.");
  const std::map<std::string, tenon::Quantization> forms{{"int8", tenon::Quantization::kInt8},
                                                         {"int4", tenon::Quantization::kInt4},
                                                         {"float8", tenon::Quantization::kFloat8}};
  app.add_option_function<std::string>(
         "--weights", [&](const std::string& form) { request.weights = forms.at(form); },
         "Quantise the linear layers as they load.")
      ->check(CLI::IsMember(forms));
  app.add_option("--temperature", request.sampling.temperature, "0 takes the likeliest token.")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_option("--top-p", request.sampling.top_p, "The probability of the tokens to draw from.")
      ->check(CLI::Range(0.0, 1.0))
      ->capture_default_str();
  app.add_option("--seed", request.seed, "The seed of the draws.");
  app.add_option("--most-tokens", request.most_tokens, "The longest answer.")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--stop", request.stops, "A token that ends the answer.")->allow_extra_args(false);
  CLI11_PARSE(app, argc, argv);
  generate(request);
} catch (const std::exception& error) {
  std::cerr << "generate: " << error.what() << '\n';
  return 1;
}
