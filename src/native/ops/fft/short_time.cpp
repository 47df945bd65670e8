// The short-time Fourier transform and its inverse.
#include <tenon/functions.h>

#include "native/declarations.h"
#include "native/engines/assertions.h"

namespace tenon::native {
namespace {

using Size = std::optional<int64_t>;
using Flag = std::optional<bool>;

struct Framing {
  Framing(int64_t n_fft, Size hop_length, Size win_length, const Tensor& given,
          TensorOptions options)
      : hop(hop_length.value_or(n_fft / 4)),
        width(win_length.value_or(n_fft)),
        margin((n_fft - width) / 2) {
    TENON_CHECK(n_fft > 0 && hop > 0 && width > 0 && width <= n_fft,
                "expected a positive n_fft and hop_length, and a win_length from 1 to n_fft, got "
                "{}, {} and {}",
                n_fft, hop, width);
    TENON_CHECK(!given.defined() || given.sizes() == IntArrayRef(width),
                "expected a window of shape [{}], got {}", width, given.sizes());
    window = tenon::constant_pad_nd(given.defined() ? given : tenon::ones(width, options),
                                    {margin, n_fft - width - margin});
  }

  int64_t hop, width, margin;
  Tensor window;  // It has n_fft elements, with the given ones in the middle.
};

// Sums frames [..., count, length] that start `hop` apart. The pieces of `hop` elements at one
// place in all the frames do not overlap, so each such place takes one addition.
Tensor overlap_and_add(const Tensor& frames, int64_t hop) {
  const int64_t count = frames.size(-2), length = frames.size(-1), pieces = ceil_div(length, hop);
  Shape shape(frames.sizes().slice(0, frames.dim() - 2));
  shape.append({count + pieces - 1, hop});
  const Tensor sums = frames.new_zeros(shape);
  for (int64_t i = 0; i < pieces; ++i) {
    const Tensor piece = frames.slice(-1, i * hop, (i + 1) * hop);
    sums.narrow(-2, i, count).narrow(-1, 0, piece.size(-1)).add_(piece);
  }
  return sums.flatten(-2).narrow(-1, 0, length + hop * (count - 1));
}

}  // namespace

Tensor stft(const Tensor& self, int64_t n_fft, Size hop_length, Size win_length,
            const Tensor& window, bool center, std::string_view pad_mode, bool normalized,
            Flag onesided, Flag return_complex, Flag align_to_window) {
  TENON_CHECK(self.dim() == 1 || self.dim() == 2,
              "expected self to have 1 or 2 dimensions, got shape {}", self.sizes());
  const Framing framing(n_fft, hop_length, win_length, window, self.options());
  const bool is_complex = self.is_complex() || framing.window.is_complex();
  TENON_CHECK(is_complex || return_complex, "expected return_complex to be given for a real input");
  TENON_CHECK(!is_complex || onesided != true, "expected a real input and window for onesided");
  TENON_CHECK(!center || !align_to_window, "expected no align_to_window with center");
  Tensor signal = self;
  if (center) signal = tenon::pad(self.unsqueeze(0), {n_fft / 2, n_fft / 2}, pad_mode)[0];
  TENON_CHECK(n_fft <= signal.size(-1), "expected at least n_fft = {} samples, got {}", n_fft,
              signal.size(-1));
  if (align_to_window == true)
    signal =
        tenon::constant_pad_nd(signal, {framing.margin, n_fft - framing.width - framing.margin});
  const Tensor frames = signal.contiguous().unfold(-1, n_fft, framing.hop).mul(framing.window);
  const int64_t normalization = normalized ? 1 : 0;
  const Tensor spectra = is_complex
                             ? tenon::_fft_c2c(frames, -1, normalization, /*forward=*/true)
                             : tenon::_fft_r2c(frames, -1, normalization, onesided.value_or(true));
  return return_complex.value_or(true) ? spectra.mT() : tenon::view_as_real(spectra.mT());
}

Tensor stft(const Tensor& self, int64_t n_fft, Size hop_length, Size win_length,
            const Tensor& window, bool normalized, Flag onesided, Flag return_complex,
            Flag align_to_window) {
  return native::stft(self, n_fft, hop_length, win_length, window, /*center=*/false, "constant",
                      normalized, onesided, return_complex, align_to_window);
}

Tensor istft(const Tensor& self, int64_t n_fft, Size hop_length, Size win_length,
             const Tensor& window, bool center, bool normalized, Flag onesided, Size length,
             bool return_complex) {
  TENON_CHECK((self.dim() == 2 || self.dim() == 3) && self.numel() > 0,
              "expected self to be [frequencies, frames] or a batch of those, got shape {}",
              self.sizes());
  const Framing framing(n_fft, hop_length, win_length, window, tenon::real(self).options());
  const bool is_halved = onesided.value_or(self.size(-2) != n_fft);
  const int64_t frequencies = is_halved ? n_fft / 2 + 1 : n_fft;
  TENON_CHECK(self.size(-2) == frequencies, "expected {} frequencies, got shape {}", frequencies,
              self.sizes());
  TENON_CHECK(framing.hop <= framing.width,
              "expected a hop_length of at most win_length = {}, got {}", framing.width,
              framing.hop);
  TENON_CHECK(return_complex ? !is_halved : !framing.window.is_complex(),
              "expected return_complex with all the frequencies or a real window without it");
  TENON_CHECK(length.value_or(1) > 0, "expected a positive length, got {}", *length);
  const int64_t normalization = normalized ? 1 : 2, start = center ? n_fft / 2 : 0;
  const Tensor frames = return_complex
                            ? tenon::_fft_c2c(self.mT(), -1, normalization, /*forward=*/false)
                            : tenon::_fft_c2r(self.mT(), -1, normalization, n_fft);
  const Tensor sums = overlap_and_add(frames.mul(framing.window), framing.hop);
  const int64_t room = sums.size(-1) - start, kept = std::min(length.value_or(room - start), room);
  const Tensor envelope =
      overlap_and_add(framing.window.square().expand({self.size(-1), n_fft}), framing.hop)
          .narrow(0, start, kept);
  require(envelope.abs().ge(1e-11), "istft", "expected windows that together cover every sample");
  const Tensor signal = sums.narrow(-1, start, kept).div(envelope);
  return length > kept ? tenon::constant_pad_nd(signal, {0, *length - kept}) : signal;
}

}  // namespace tenon::native
