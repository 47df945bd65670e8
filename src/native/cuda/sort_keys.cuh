// The unsigned keys by which a GPU sorts, and items, which pair a key with its element's index.
#pragma once

#include "native/cuda/block.cuh"
#include "native/cuda/sort.h"

namespace tenon::kernel {

/// Keys order as their elements do. 0 and -0 have the same key, and NaN has the largest.
template <class T>
struct Keys {
  using Key = typename Choose<sizeof(T) == 8, uint64_t, uint32_t>::Type;
  static constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1), kAll = kSign | (kSign - 1);
  static constexpr bool kIsUnsigned = kSame<T, bool> || kSame<T, uint8_t>;

  Key flip;

  TENON_INLINE explicit Keys(bool descending) : flip(descending ? kAll : 0) {}

  TENON_INLINE Key of(T value) const {
    Key bits = 0;
    memcpy(&bits, &value, sizeof(T));
    if constexpr (!kIsFloating<T>) return bits ^ (kIsUnsigned ? 0 : kSign) ^ flip;
    const Key number = (bits & kSign) != 0 ? Key{0} - bits & kAll : bits | kSign;
    return (is_nan(widen(value)) ? kAll : number) ^ flip;
  }

  /// Returns the element that has a key. For zero and NaN, the key lacks some bits, so it reads
  /// `element`.
  TENON_INLINE T value_of(Key key, const T* element) const {
    key ^= flip;
    if (kIsFloating<T> && (key == kSign || key == kAll)) return *element;
    const Key bits = kIsFloating<T> && key < kSign ? Key{0} - key : key ^ (kIsUnsigned ? 0 : kSign);
    T value;
    memcpy(&value, &bits, sizeof(T));
    return value;
  }
};

/// An item is one number whose upper bytes are the key, so no two in a row are equal, and sorting
/// them is stable.
template <class T, int kIndexBytes>
struct SortItem {
  static constexpr int kBytes = sizeof(T) + kIndexBytes;
  static constexpr int kWords = kBytes > 8 ? 2 : 1;
  using Word = typename Choose<(kBytes > 4), uint64_t, uint32_t>::Type;

  Word words[kWords];  ///< With two words, the key has the first and the index the second.

  static TENON_INLINE SortItem of(Word key, Word index) {
    if constexpr (kWords == 2) {
      return {{key, index}};
    } else {
      return {{key << 8 * kIndexBytes | index}};
    }
  }
  static TENON_INLINE SortItem largest() { return of(Keys<T>::kAll, kIndexMask); }

  TENON_INLINE index_t index() const {
    return static_cast<index_t>(words[kWords - 1] & kIndexMask);
  }

  TENON_INLINE bool operator<(const SortItem& other) const {
    if constexpr (kWords == 2) {
      if (words[0] == other.words[0]) return words[1] < other.words[1];
    }
    return words[0] < other.words[0];
  }

  // In these two, byte 0 is the least significant.
  TENON_INLINE int digit(int byte) const {
    const bool in_key = kWords == 2 && byte >= kIndexBytes;
    return (in_key ? words[0] >> 8 * (byte - kIndexBytes) : words[kWords - 1] >> 8 * byte) &
           (kDigits - 1);
  }
  TENON_INLINE void set_digit(int byte, int value) {
    const Word change = digit(byte) ^ value;
    if (kWords == 2 && byte >= kIndexBytes) {
      words[0] ^= change << 8 * (byte - kIndexBytes);
    } else {
      words[kWords - 1] ^= change << 8 * byte;
    }
  }

 private:
  static constexpr Word kIndexMask = ~Word{0} >> 8 * (sizeof(Word) - kIndexBytes);
};

/// Reads a step's items from one row, and writes that row's results.
template <class T, class Item>
struct SortedRow {
  TENON_INLINE SortedRow(const SortStep& step, index_t row)
      : step(step),
        row(row),
        input(static_cast<const T*>(step.sort.input) +
              row * static_cast<index_t>(step.sort.length)) {}

  TENON_INLINE Item item(index_t position) const {
    const index_t index =
        step.candidates == nullptr
            ? position
            : static_cast<index_t>(
                  step.candidates[row * static_cast<index_t>(step.count) + position]);
    return Item::of(Keys<T>(step.sort.descending).of(input[index]), index);
  }

  TENON_INLINE void write(index_t position, const Item& item) const {
    const index_t offset = row * static_cast<index_t>(step.sort.keep) + position;
    step.sort.indices[offset] = item.index();
    if (step.sort.values != nullptr)
      static_cast<T*>(step.sort.values)[offset] = input[item.index()];
  }

  const SortStep& step;
  index_t row;
  const T* input;
};

}  // namespace tenon::kernel
