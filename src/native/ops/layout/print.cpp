// Printing tensors in ATen's format.
#include <fmt/format.h>
#include <tenon/functions.h>

#include <cmath>
#include <ostream>

#include "core/tensor_impl.h"

namespace tenon {
namespace {

constexpr int64_t kLineWidth = 80;

// All the numbers of a matrix share one style, so that its columns line up.
struct Style {
  double scale = 1;  // It is printed once, and the numbers below are divided by it.
  int64_t width = 11;
  char notation = 'e';

  explicit Style(ArrayRef<double> values) {
    bool integers = true;
    double smallest = HUGE_VAL;
    double largest = 0;
    for (const double value : values) {
      if (!std::isfinite(value)) continue;
      integers = integers && value == std::ceil(value);
      smallest = std::min(smallest, std::abs(value));
      largest = std::max(largest, std::abs(value));
    }
    const auto digits = [](double value) {
      return value == 0 || std::isinf(value) ? 1
                                             : static_cast<int>(std::floor(std::log10(value))) + 1;
    };
    const int most = digits(largest);
    if (integers && most <= 9) {
      notation = 'g';
      width = most + 1;
    } else if (integers || most - digits(smallest) > 4) {
      if (!integers && std::max(std::abs(most), std::abs(digits(smallest))) > 99) width = 12;
    } else {
      notation = 'f';
      if (most > 5 || most < 0) scale = std::pow(10, most - 1);
      width = scale != 1 || most == 0 ? 7 : most + 6;
    }
  }

  std::string text(double value) const {
    if (notation == 'g') return fmt::format("{:>{}g}", value, width);
    return notation == 'e' ? fmt::format("{:>{}.4e}", value, width)
                           : fmt::format("{:>{}.4f}", value / scale, width);
  }
  std::string heading(std::string_view indent) const {
    return scale == 1 ? "" : fmt::format("{} *\n{}", scale, indent);
  }
};

std::string vector_text(ArrayRef<double> values) {
  const Style style(values);
  std::string text = style.heading("");
  for (const double value : values) text += style.text(value) + "\n";
  return text;
}

// As in ATen, the first row has no indent, and no line break follows a "Columns" heading.
std::string matrix_text(ArrayRef<double> values, int64_t columns, std::string_view indent) {
  const Style style(values);
  const int64_t per_line = (kLineWidth - static_cast<int64_t>(indent.size())) / (style.width + 1);
  std::string text;
  for (int64_t first = 0; first < columns; first += per_line) {
    const int64_t end = std::min(first + per_line, columns);
    if (per_line < columns)
      text += fmt::format("{}Columns {} to {}{}", first == 0 ? "" : "\n", first + 1, end, indent);
    text += style.heading(indent);
    for (size_t row = 0; row < values.size(); row += columns) {
      if (row > 0) text += fmt::format("{}{}", indent, style.scale == 1 ? "" : " ");
      for (int64_t column = first; column < end; ++column) {
        text += style.text(values[row + column]) + (column + 1 == end ? "\n" : " ");
      }
    }
  }
  return text;
}

std::string elements_text(const Tensor& tensor) {
  const Tensor wide = tensor.to(kCPU, kDouble).contiguous();
  const ArrayRef<double> values(wide.data_ptr<double>(), wide.numel());
  if (tensor.dim() == 0) return fmt::format("{:g}\n", values[0]);
  if (values.empty()) return {};
  if (tensor.dim() == 1) return vector_text(values);
  if (tensor.dim() == 2) return matrix_text(values, tensor.size(1), "");
  std::string text;
  const int64_t area = tensor.size(-1) * tensor.size(-2);
  for (int64_t matrix = 0; matrix * area < tensor.numel(); ++matrix) {
    std::string position;
    for (int64_t dim = tensor.dim() - 3, rest = matrix; dim >= 0; rest /= tensor.size(dim--)) {
      position.insert(0, fmt::format("{},", rest % tensor.size(dim) + 1));
    }
    text += fmt::format("{}({}.,.) = \n", matrix == 0 ? "" : "\n", position);
    text += matrix_text(values.slice(matrix * area, area), tensor.size(-1), " ");
  }
  return text;
}

// ATen prints only the real parts.
std::string parts_text(const Tensor& tensor) {
  if (!tensor.is_complex()) return elements_text(tensor);
  return "real:\n" + elements_text(real(tensor)) + "imag:\n" + elements_text(imag(tensor));
}

const char* device_name(const Tensor& tensor) {
  if (tensor.is_cpu()) return "CPU";
  return tensor.is_cuda() ? "CUDA" : "Meta";
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  if (!tensor.defined()) return stream << "[ Tensor (undefined) ]";
  const IntArrayRef sizes = tensor.sizes();
  return stream << (tensor.is_meta() ? "" : parts_text(tensor))
                << fmt::format("[ {}{}Type{{{}}} ]", device_name(tensor),
                               toString(tensor.scalar_type()),
                               fmt::join(sizes.begin(), sizes.end(), ","));
}

}  // namespace tenon
