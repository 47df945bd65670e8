// Reduces any transform on the CPU to calls of the direct kernel, which needs several short lines.
#include "native/engines/fft.h"

#include <tenon/functions.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "core/lru_cache.h"
#include "core/parallel.h"
#include "native/engines/complex_views.h"

namespace tenon::native {
namespace {

// Gives exp(-2 pi i k / n) as the product of two entries of short tables.
class UnitRoots {
 public:
  explicit UnitRoots(int64_t n) : shift_(std::bit_width<uint64_t>(n) / 2) {
    const auto root = [&](int64_t k) {
      const double angle =
          -2 * std::numbers::pi * (static_cast<double>(k) / static_cast<double>(n));
      return Complex(std::cos(angle), std::sin(angle));
    };
    for (int64_t k = 0; k < int64_t{1} << shift_; ++k) fine_.push_back(root(k));
    for (int64_t k = 0; k < n; k += int64_t{1} << shift_) coarse_.push_back(root(k));
  }

  Complex<double> operator()(int64_t k) const {
    const Complex<double> a = coarse_[k >> shift_], b = fine_[k & (fine_.size() - 1)];
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }

 private:
  int shift_;
  std::vector<Complex<double>> fine_, coarse_;
};

// Returns `count` of the nth roots of unity, in complex128. `power` gives each one's, below n.
Tensor tabulate_roots(int64_t n, int64_t count, bool is_inverse,
                      FunctionRef<int64_t(int64_t)> power) {
  const UnitRoots roots(n);
  const Tensor table = tenon::empty(count, kComplexDouble);
  auto* entries = table.data_ptr<Complex<double>>();
  parallel_for(count, kGrain / 8, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) entries[i] = roots(power(i));
  });
  return is_inverse ? table.conj_physical() : table;
}

enum class Table { kRoots, kTwiddles, kChirp, kChirpSpectrum };

// Each thread keeps many small tables and a few large ones.
Tensor cached(Table kind, const FftLines& lines, FunctionRef<Tensor()> make) {
  thread_local LruCache<Tensor> small(64), large(6);
  const ScalarType dtype = toComplexType(lines.out.scalar_type());
  const auto rounded = [&] { return make().to(dtype); };
  if (lines.length > 1 << 22) return rounded();
  const CacheKey key{static_cast<int64_t>(kind), lines.length, static_cast<int64_t>(dtype),
                     lines.is_inverse};
  return (lines.length <= 1 << 14 ? small : large).get(key, rounded);
}

bool has_small_factors(int64_t n) {
  for (int64_t factor = 2; factor <= kLargestRadix && n > 1; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

// Returns the largest divisor that is not above the root.
int64_t middle_divisor(int64_t n) {
  auto divisor = static_cast<int64_t>(std::sqrt(static_cast<double>(n)));
  while (n % divisor != 0) --divisor;
  return divisor;
}

// Views a table so that its first dimension lies at the lines' own.
Tensor aligned(Tensor table, const FftLines& lines) {
  for (int64_t dim = lines.dim + 1; dim < lines.out.dim(); ++dim) table = table.unsqueeze(-1);
  return table;
}

void transform_lines(const FftLines& lines);

// A line becomes a matrix, whose columns are transformed and then its rows (Bailey, 1990).
void transform_as_matrix(const FftLines& lines) {
  const auto& [input, out, dim, n, is_inverse, scale, factors] = lines;
  const int64_t rows = middle_divisor(n), columns = n / rows;
  const auto as_matrix = [&](const Tensor& tensor) {
    return tensor.defined()
               ? tensor.expand(lines.input.sizes()).unflatten(lines.dim, {rows, columns})
               : tensor;
  };
  const Tensor between = as_matrix(tenon::empty_like(out));
  transform_lines({as_matrix(input), between, dim, rows, is_inverse, 1, as_matrix(factors)});
  const Tensor twiddles = cached(Table::kTwiddles, lines, [&] {
    return tabulate_roots(lines.length, lines.length, lines.is_inverse,
                          [&](int64_t i) { return i / columns * (i % columns); })
        .view({rows, columns});
  });
  transform_lines({between, out.unflatten(dim, {columns, rows}).transpose(dim, dim + 1), dim + 1,
                   columns, is_inverse, scale, aligned(twiddles, lines)});
}

// A length with a large prime factor becomes a convolution with a chirp (Bluestein, 1970).
void transform_by_convolution(const FftLines& lines) {
  const auto& [input, out, dim, n, is_inverse, scale, factors] = lines;
  auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n - 1));
  for (const int64_t eighths : {5, 6}) {
    if (padded / 8 * eighths >= 2 * n - 1 && std::has_single_bit<uint64_t>(padded))
      padded = padded / 8 * eighths;
  }
  const auto make_chirp = [&, length = n] {
    return tabulate_roots(2 * length, length, lines.is_inverse, [&](int64_t i) {
      return static_cast<int64_t>(Int128{i} * i % (2 * length));
    });
  };
  const Tensor chirp = aligned(cached(Table::kChirp, lines, make_chirp), lines);
  const Tensor spectrum = cached(Table::kChirpSpectrum, lines, [&, length = n] {
    const Tensor half = make_chirp().conj();
    Tensor filter =
        tenon::cat({half, half.new_zeros(padded - 2 * length + 1), half.slice(0, 1).flip(0)});
    transform_lines({filter, filter, 0, padded, /*is_inverse=*/false});
    return filter;
  });
  Shape shape(out.sizes());
  shape[dim] = padded;
  const Tensor work = out.new_empty(shape), signal = work.narrow(dim, 0, n);
  tenon::mul_out(signal, factors.defined() ? input.mul(factors) : input, chirp);
  work.slice(dim, n).zero_();
  transform_lines({work, work, dim, padded, /*is_inverse=*/false});
  transform_lines({work, work, dim, padded, /*is_inverse=*/true,
                   scale / static_cast<double>(padded), aligned(spectrum, lines)});
  tenon::mul_out(out, signal, chirp);
}

void transform_lines(const FftLines& lines) {
  // The kernel's two buffers then fit in the second-level cache, and enough lanes have a line.
  constexpr int64_t kLongest = 4096, kFewLines = 6, kTooShortToCut = 512;
  const auto& [input, out, dim, n, is_inverse, scale, factors] = lines;
  const bool is_real = !input.is_complex() || !out.is_complex(), is_smooth = has_small_factors(n);
  const bool is_many = out.numel() / out.size(dim) >= (is_real ? kFewLines / 2 : kFewLines);
  if (is_smooth && (n <= kTooShortToCut || (is_many && n <= kLongest * (is_real ? 2 : 1))))
    return transform_lines_cpu(lines, cached(Table::kRoots, lines, [length = n] {
                                 return tabulate_roots(length, length, /*is_inverse=*/false,
                                                       [](int64_t i) { return i; });
                               }));

  // The other methods take whole spectra.
  if (!out.is_complex()) {
    const Tensor whole =
        tenon::cat({input, input.slice(dim, 1, (n + 1) / 2).flip(dim).conj()}, dim);
    transform_lines({whole, whole, dim, n, is_inverse, scale});
    out.copy_(part_of(whole, 0));
  } else if (out.size(dim) < n) {
    const Tensor whole = tenon::empty_like(input, out.scalar_type());
    transform_lines({input, whole, dim, n, is_inverse, scale});
    out.copy_(whole.narrow(dim, 0, out.size(dim)));
  } else {
    is_smooth ? transform_as_matrix(lines) : transform_by_convolution(lines);
  }
}

}  // namespace

// A real input's dimension goes first, and a real result's last.
void transform_cpu(const Fft& fft) {
  Shape dims = fft.dims;
  if (fft.out.is_complex()) std::reverse(dims.begin(), dims.end());
  const Tensor work =
      fft.out.is_complex() || dims.size() == 1 ? fft.out : tenon::empty_like(fft.input);
  for (size_t i = 0; i < dims.size(); ++i) {
    const bool is_last = i + 1 == dims.size();
    transform_lines({i == 0 ? fft.input : work, is_last ? fft.out : work, dims[i],
                     fft.signal().size(dims[i]), fft.is_inverse, is_last ? fft.scale : 1});
  }
}

}  // namespace tenon::native
