// Einstein summation. Every operand is viewed with one dimension for each label, the output's
// first, and then pairs of them are contracted by batched matrix products.
#include <tenon/functions.h>

#include <cctype>
#include <map>

#include "autograd/recording.h"
#include "native/declarations.h"

namespace tenon::native {
namespace {

// A letter's label is its character code. The dimensions under an ellipsis get the labels -1, -2...
// counted from its end.
using Labels = Shape;

// Returns the labels of one term. For an operand, `rank` is its number of dimensions. For the
// output, it is the number of dimensions under the ellipsis.
Labels parse(std::string_view term, int64_t rank, bool is_output) {
  const size_t dots = term.find("...");
  const bool has_ellipsis = dots != std::string_view::npos;
  const int64_t letters = std::ssize(term) - (has_ellipsis ? 3 : 0);
  const bool covers_operand = has_ellipsis ? letters <= rank : letters == rank;
  TENON_CHECK(is_output || covers_operand,
              R"(expected a subscript for each of an operand's {} dimensions, got "{}")", rank,
              term);
  Labels labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (int64_t left = is_output ? rank : rank - letters; left > 0; --left)
        labels.push_back(-left);
      i += 2;
    } else {
      TENON_CHECK(std::isalpha(static_cast<unsigned char>(term[i])) != 0,
                  R"(expected letters and at most one "..." in a subscript, got "{}")", term);
      labels.push_back(static_cast<unsigned char>(term[i]));
    }
  }
  return labels;
}

struct Equation {
  Equation(std::string_view text, TensorList tensors) {
    std::string compact(text);
    std::erase(compact, ' ');
    const size_t arrow = compact.find("->");
    const std::string_view left = std::string_view(compact).substr(0, arrow);
    const auto terms = static_cast<size_t>(std::count(left.begin(), left.end(), ',') + 1);
    TENON_CHECK(terms == tensors.size(), R"(expected {} tensors for "{}", got {})", terms, text,
                tensors.size());
    std::map<int64_t, int> uses;
    size_t start = 0;
    for (const Tensor& tensor : tensors) {
      const size_t end = std::min(left.find(',', start), left.size());
      inputs.push_back(parse(left.substr(start, end - start), tensor.dim(), /*is_output=*/false));
      for (const int64_t label : inputs.back()) ++uses[label];
      start = end + 1;
    }
    if (arrow != std::string::npos) {
      // The lowest label tells how many dimensions the longest ellipsis has.
      const int64_t ellipsis_rank = uses.empty() ? 0 : std::max<int64_t>(-uses.begin()->first, 0);
      order = parse(compact.substr(arrow + 2), ellipsis_rank, /*is_output=*/true);
      for (const int64_t label : order) {
        TENON_CHECK(uses.erase(label) == 1,
                    R"(expected each subscript of the output once, and in an input too, got "{}")",
                    text);
      }
    } else {  // The output has the ellipsis, and then the letters that appear once.
      for (const auto& [label, count] : uses) {
        if (label < 0 || count == 1) order.push_back(label);
      }
      for (const int64_t label : order) uses.erase(label);
    }
    output_rank = std::ssize(order);
    for (const auto& [label, count] : uses) order.push_back(label);
  }

  // Views an operand with one dimension for each label of `order`. A label that the operand lacks
  // gets the size 1, and a label that it repeats gets the diagonal.
  Tensor aligned(const Tensor& tensor, const Labels& labels) const {
    Shape sizes(order.size(), -1);
    Shape strides(order.size(), 0);
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      const auto position = std::find(order.begin(), order.end(), labels[dim]) - order.begin();
      TENON_CHECK(sizes[position] < 0 || sizes[position] == tensor.size(dim),
                  "expected equal sizes under a repeated subscript, got shape {}", tensor.sizes());
      sizes[position] = tensor.size(dim);
      strides[position] += tensor.stride(dim);
    }
    for (int64_t& size : sizes) size = std::abs(size);
    if (!autograd::records(tensor)) return make_view(tensor, sizes, strides);
    // The gradients of these views cost less than that of as_strided.
    Tensor view = tensor;
    Labels own = labels;
    for (const auto label : order) {
      for (auto first = std::ranges::find(own, label); std::ranges::count(own, label) > 1;
           first = std::ranges::find(own, label)) {
        const int64_t one = first - own.begin(),
                      other = std::find(first + 1, own.end(), label) - own.begin();
        view = view.diagonal(0, one, other);
        own.erase(other);
        own.erase(one);
        own.push_back(label);
      }
    }
    Shape dims;
    for (const auto label : order) {
      if (const auto found = std::ranges::find(own, label); found != own.end())
        dims.push_back(found - own.begin());
    }
    return view.permute(dims).view(sizes);
  }

  std::vector<Labels> inputs;
  Labels order;  // The output's labels come first, and then those that are summed.
  int64_t output_rank;
};

// Merges each group of dimensions into one, and drops `units`, whose sizes are 1.
Tensor merged(const Tensor& tensor, std::initializer_list<IntArrayRef> groups, IntArrayRef units) {
  Shape dims;
  Shape shape;
  for (const IntArrayRef group : groups) {
    dims.append(group);
    shape.push_back(1);
    for (const int64_t dim : group) shape.back() *= tensor.size(dim);
  }
  dims.append(units);
  return tensor.permute(dims).reshape(shape);
}

// Returns the product summed over the dimensions in `mask`, which remain with a size of 1.
Tensor contract(Tensor left, Tensor right, uint64_t mask) {
  Shape batch, rows, columns, summed;
  bool needs_gemm = false;
  for (int64_t dim = 0; dim < left.dim(); ++dim)
    needs_gemm |= has_dim(mask, dim) && left.size(dim) != 1 && right.size(dim) != 1;
  // As in ATen, a sum of integers is int64 unless it goes on into a matrix product.
  const auto dtype = needs_gemm ? std::optional(left.scalar_type()) : nullopt;
  for (int64_t dim = 0; dim < left.dim(); ++dim) {
    const bool in_left = left.size(dim) != 1;
    const bool in_right = right.size(dim) != 1;
    if (has_dim(mask, dim)) {
      summed.push_back(dim);
      // A dimension that only one side has is summed there, before the product.
      if (in_left && !in_right) left = left.sum(dim, /*keepdim=*/true, dtype);
      if (in_right && !in_left) right = right.sum(dim, /*keepdim=*/true, dtype);
    } else if (in_left && in_right) {
      batch.push_back(dim);
    } else if (in_left) {
      rows.push_back(dim);
    } else {
      columns.push_back(dim);
    }
  }
  if (!needs_gemm) return left.mul(right);
  // Taking the side whose dimensions come first as the left one often saves the caller a transpose.
  if (!rows.empty() && !columns.empty() && columns.back() < rows[0]) {
    std::swap(left, right);
    std::swap(rows, columns);
  }
  const Tensor products = merged(left, {batch, rows, summed}, columns)
                              .bmm(merged(right, {batch, summed, columns}, rows));
  Shape shape;
  Shape back(left.dim(), 0);
  for (const Shape* group : {&batch, &rows, &summed, &columns}) {
    const Tensor& side = group == &columns ? right : left;
    for (const int64_t dim : *group) {
      back[dim] = std::ssize(shape);
      shape.push_back(group == &summed ? 1 : side.size(dim));
    }
  }
  return products.view(shape).permute(back);
}

Tensor take_operand(std::vector<Tensor>& operands, int64_t position) {
  Tensor taken = std::move(operands[position]);
  operands.erase(operands.begin() + position);
  return taken;
}

}  // namespace

Tensor einsum(std::string_view equation, TensorList tensors, OptionalIntArrayRef path) {
  const Equation parsed(equation, tensors);
  TENON_CHECK(!path || tensors.size() == 1 || path->size() == 2 * (tensors.size() - 1),
              "expected a path of {} pairs, got {}", tensors.size() - 1, *path);
  std::vector<Tensor> operands;
  Shape common;
  for (size_t i = 0; i < tensors.size(); ++i) {
    operands.push_back(parsed.aligned(tensors[i], parsed.inputs[i]));
    TENON_CHECK(broadcast_into(common, operands.back().sizes()),
                "expected operand {} to broadcast with those before it, got shape {}", i,
                tensors[i].sizes());
  }
  for (size_t step = 0; operands.size() > 1; step += 2) {
    const int64_t first = path ? std::min((*path)[step], (*path)[step + 1]) : 0;
    const int64_t second = path ? std::max((*path)[step], (*path)[step + 1]) : 1;
    TENON_CHECK(first >= 0 && first < second && second < std::ssize(operands),
                "expected a path of pairs of remaining operands, got {}", *path);
    const Tensor right = take_operand(operands, second);
    const Tensor left = take_operand(operands, first);
    uint64_t finished = 0;  // A dimension can be summed once no remaining operand has it.
    for (int64_t dim = parsed.output_rank; dim < std::ssize(common); ++dim) {
      if (std::all_of(operands.begin(), operands.end(),
                      [&](const Tensor& other) { return other.size(dim) == 1; }))
        finished |= uint64_t{1} << dim;
    }
    operands.insert(path ? operands.end() : operands.begin(), contract(left, right, finished));
  }
  Shape summed;
  for (int64_t dim = parsed.output_rank; dim < std::ssize(common); ++dim) summed.push_back(dim);
  return tensors.size() > 1 || summed.empty() ? operands[0].squeeze(summed)
                                              : operands[0].sum(summed);
}

}  // namespace tenon::native
