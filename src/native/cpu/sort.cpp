// Sorting and selecting items: by ranks for short rows, and by radix for long ones.
#include "native/engines/sort.h"

#include <tenon/context.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "core/parallel.h"
#include "core/shape.h"
#include "native/portable/order.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "native/cpu/sort.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::native::HWY_NAMESPACE {

template <int kWords>
struct Sorter {
  using Item = kernel::Item<kWords>;

  static constexpr int64_t kShort = kWords == 1 ? 64 : 24;

  // This takes no branch, so that the loops below vectorise or at least never mispredict.
  static HWY_INLINE bool precedes(const Item& a, const Item& b) {
    if constexpr (kWords == 1) return a.at[0] < b.at[0];
    return (a.at[0] < b.at[0]) | ((a.at[0] == b.at[0]) & (a.at[kWords - 1] < b.at[kWords - 1]));
  }

  static HWY_INLINE uint64_t key_of(const Item& item) {
    const uint64_t ordered = static_cast<uint64_t>(item.at[0]) ^ uint64_t { 1 } << 63;
    return kWords == 1 ? ordered >> 32 : ordered;
  }

  // The items are distinct, so each one's place is the number of items that precede it.
  static void sort_short(Item* items, int64_t count) {
    Item copies[kShort];
    int64_t ranks[kShort] = {};
    const int64_t padded = round_up(count, 8);
    std::fill(std::copy_n(items, count, copies), copies + padded, Item{});
    for (int64_t first = 0; first < padded; first += 8) {
      for (int64_t other = 0; other < count; ++other) {
        for (int64_t i = first; i < first + 8; ++i)
          ranks[i] += precedes(items[other], copies[i]) ? 1 : 0;
      }
    }
    for (int64_t i = 0; i < count; ++i) items[ranks[i]] = copies[i];
  }

  // Moves the items stably into the order of one digit of their keys, in `parts` parallel slices.
  template <class Digit>
  static void distribute(const Item* from, Item* to, int64_t count, int64_t digits, int64_t parts,
                         Digit digit_of) {
    std::vector<int64_t> places(parts * digits);
    const auto for_each_part = [&](auto work) {
      parallel_for(parts, 1, [&](int64_t begin, int64_t end) {
        for (int64_t part = begin; part < end; ++part)
          work(&places[part * digits], count * part / parts, count * (part + 1) / parts);
      });
    };
    for_each_part([&](int64_t* counts, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++counts[digit_of(from[i])];
    });
    int64_t total = 0;
    for (int64_t digit = 0; digit < digits; ++digit) {
      for (int64_t part = 0; part < parts; ++part)
        total += std::exchange(places[part * digits + digit], total);
    }
    for_each_part([&](int64_t* next, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) to[next[digit_of(from[i])]++] = from[i];
    });
  }

  // At most three passes order the items by the leading bits in which their keys differ. The few
  // runs that tie in those bits are then sorted on their own. `spare` has room for the items.
  static void sort(Item* items, Item* spare, int64_t count, int64_t parts = 1) {
    if (count <= kShort) return sort_short(items, count);
    uint64_t least = UINT64_MAX, most = 0, varying = 0;
    for (int64_t i = 0; i < count; ++i) {
      least = std::min(least, key_of(items[i]));
      most = std::max(most, key_of(items[i]));
      varying |= key_of(items[i]) ^ key_of(items[0]);
    }
    const auto in_order = [](const Item& a, const Item& b) HWY_ATTR { return precedes(a, b); };
    if (varying == 0) {
      if (!std::is_sorted(items, items + count, in_order))
        std::sort(items, items + count, in_order);
      return;
    }
    const int widest = std::clamp(static_cast<int>(std::bit_width<uint64_t>(count)) - 2, 6, 11);
    const int top = static_cast<int>(std::bit_width(most - least));
    const int bottom = std::max(top - 3 * widest, std::countr_zero(varying));
    const int passes = static_cast<int>(ceil_div(top - bottom, widest)),
              bits = static_cast<int>(ceil_div(top - bottom, passes));
    Item *from = items, *to = spare;
    for (int shift = bottom; shift < top; shift += bits, std::swap(from, to)) {
      distribute(from, to, count, int64_t{1} << bits, parts, [=](const Item& item) HWY_ATTR {
        return (key_of(item) - least) >> shift & ((1U << bits) - 1);
      });
    }
    if (from != items) std::copy_n(from, count, items);
    const auto leading = [&](int64_t i) HWY_ATTR { return (key_of(items[i]) - least) >> bottom; };
    for (int64_t i = 1; i < count; ++i) {
      if (precedes(items[i - 1], items[i])) continue;
      int64_t begin = i - 1;
      while (begin > 0 && leading(begin - 1) == leading(i)) --begin;
      while (i + 1 < count && leading(i + 1) == leading(begin)) ++i;
      sort(items + begin, spare, i + 1 - begin);
    }
  }

  // Puts the item of this rank in its place, with the smaller ones before it. This is quickselect
  // with Lomuto's partition, which needs no branch.
  static void select(Item* items, int64_t count, int64_t rank) {
    for (auto rounds = 2 * std::bit_width<uint64_t>(count); count > 16; --rounds) {
      if (rounds == 0)
        return std::nth_element(items, items + rank, items + count,
                                [](const Item& a, const Item& b)
                                    HWY_ATTR { return precedes(a, b); });
      Item *low = items + count / 4, *middle = items + count / 2,
           *high = items + count - 1 - count / 4;
      if (precedes(*high, *low)) std::swap(low, high);
      if (precedes(*middle, *low)) middle = low;
      if (precedes(*high, *middle)) middle = high;
      std::swap(*middle, items[count - 1]);
      const Item pivot = items[count - 1];
      int64_t smaller = 0;
      for (int64_t i = 0; i < count - 1; ++i) {
        const Item item = items[i];
        items[i] = items[smaller];
        items[smaller] = item;
        smaller += precedes(item, pivot) ? 1 : 0;
      }
      std::swap(items[smaller], items[count - 1]);
      if (rank == smaller) return;
      if (rank < smaller) {
        count = smaller;
      } else {
        items += smaller + 1;
        count -= smaller + 1;
        rank -= smaller + 1;
      }
    }
    sort_short(items, count);
  }

  // Leaves the `wanted` smallest items at the front, in any order. Candidates gather there, and
  // each selection among them raises the bar, so that few of the later items pass it.
  static void keep_smallest(Item* items, int64_t count, int64_t wanted) {
    const int64_t room = std::min(2 * wanted + 32, count);
    int64_t held = room;
    for (int64_t next = room; held > wanted;) {
      select(items, held, wanted - 1);
      const Item bar = items[wanted - 1];
      for (held = wanted; next < count && held < room; ++next) {
        items[held] = items[next];
        held += precedes(items[next], bar) ? 1 : 0;
      }
    }
  }

  static void sort_rows(const Tensor& items, int64_t wanted) {
    const int64_t rows = items.size(0), length = items.size(1);
    const bool selects = 2 * wanted <= length && length > kShort;
    const int64_t count = selects ? wanted : length;
    const Tensor spare = items.new_empty({count > kShort ? rows : 0, count, kWords});
    // The threads share each of a few long rows, and otherwise take whole rows.
    const int64_t parts =
        rows < get_num_threads() ? std::clamp<int64_t>(count / 8192, 1, get_num_threads()) : 1;
    parallel_for(
        rows, parts > 1 ? rows : grain_for(16 * length), [&](int64_t begin, int64_t end) HWY_ATTR {
          for (int64_t row = begin; row < end; ++row) {
            Item* first = static_cast<Item*>(items.data_ptr()) + row * length;
            if (selects) keep_smallest(first, length, wanted);
            sort(first,
                 count > kShort ? static_cast<Item*>(spare.data_ptr()) + begin * count : nullptr,
                 count, parts);
          }
        });
  }

  static void select_in_rows(const Tensor& items, const int64_t* ranks) {
    const int64_t length = items.size(1);
    parallel_for(items.size(0), grain_for(8 * length), [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t row = begin; row < end; ++row) {
        Item* first = static_cast<Item*>(items.data_ptr()) + row * length;
        select(first, length, ranks[row]);
        first[0] = first[ranks[row]];
      }
    });
  }
};

void sort_rows(const Tensor& items, int64_t count) {
  (items.size(2) == 1 ? Sorter<1>::sort_rows : Sorter<2>::sort_rows)(items, count);
}

void select_in_rows(const Tensor& items, const int64_t* ranks) {
  (items.size(2) == 1 ? Sorter<1>::select_in_rows : Sorter<2>::select_in_rows)(items, ranks);
}

}  // namespace tenon::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::native {

HWY_EXPORT(sort_rows);
HWY_EXPORT(select_in_rows);

void sort_items_cpu(const Tensor& items, int64_t count) {
  if (count > 0) HWY_DYNAMIC_DISPATCH(sort_rows)(items, count);
}

void select_items_cpu(const Tensor& items, const Tensor& ranks) {
  HWY_DYNAMIC_DISPATCH(select_in_rows)(items, ranks.data_ptr<int64_t>());
}

}  // namespace tenon::native
#endif
