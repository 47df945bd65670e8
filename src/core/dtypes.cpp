// The names of dtypes, promotion, and the checks that tie the public header to the dtype table.
#include "core/dtypes.h"

#include <ostream>

namespace tenon {
namespace {

constexpr bool every_public_dtype_has_a_row() {
  for (int number = 0; number <= INT8_MAX; ++number) {
    const auto type = static_cast<ScalarType>(number);
    if (detail::known_element_size(type) != 0 && !detail::has_row(type)) return false;
  }
  return true;
}

constexpr bool agrees_with_the_public_header(const DtypeInfo& row) {
  const bool casts_by_kind = for_every_dtype(
      [&](const DtypeInfo& to) { return canCast(row.dtype, to.dtype) == (row.kind <= to.kind); });
  return casts_by_kind && detail::known_element_size(row.dtype) == row.size &&
         isFloatingType(row.dtype) == (row.kind == DtypeKind::kFloating) &&
         isComplexType(row.dtype) == (row.kind == DtypeKind::kComplex) &&
         isIntegralType(row.dtype, /*include_bool=*/false) == (row.kind == DtypeKind::kInteger);
}

static_assert(every_public_dtype_has_a_row(), "a dtype has no row in core/dtype_table.h");
static_assert(for_every_dtype(agrees_with_the_public_header),
              "tenon/scalar_type.h and core/dtype_table.h disagree about a dtype");

constexpr auto kScalarTypes = [] {
  std::array<ScalarType, std::size(kDtypeTable)> types = {};
  for (size_t row = 0; row < types.size(); ++row) types[row] = kDtypeTable[row].dtype;
  return types;
}();

// Returns the smallest dtype of a kind that holds both: float32 for float16 with bfloat16, and
// int16 for uint8 with int8.
ScalarType smallest_holding_both(DtypeKind kind, ScalarType left, ScalarType right) {
  if (holds_exactly(left, right)) return left;
  if (holds_exactly(right, left)) return right;
  const std::optional<ScalarType> found = find_dtype([&](const DtypeInfo& row) {
    return row.kind == kind && holds_exactly(row.dtype, left) && holds_exactly(row.dtype, right);
  });
  if (!found) fail("no dtype holds both {} and {}", left, right);
  return *found;
}

}  // namespace

void detail::throw_unknown_dtype(ScalarType type) {
  fail("expected one of Tenon's dtypes, got number {}", static_cast<int>(type));
}

void throw_unexpected_dtype(DtypeSet expected, ScalarType type) {
  fail("expected a tensor of dtype {}, got {}", dtype_names(expected), type);
}

ArrayRef<ScalarType> scalar_types() { return kScalarTypes; }
size_t element_size_in_library(ScalarType type) { return dtype_info(type).size; }
const char* dtype_name(ScalarType type) { return dtype_info(type).names.torch; }
const char* toString(ScalarType type) { return dtype_info(type).names.aten; }
const char* TypeMeta::name() const { return dtype_info(type_).names.cpp; }

std::string dtype_names(DtypeSet set) {
  std::string text;
  for (const ScalarType type : kScalarTypes) {
    if (!contains(set, type)) continue;
    set &= ~dtype_set(type);
    if (!text.empty()) text += set == 0 ? " or " : ", ";
    text += dtype_name(type);
  }
  return text;
}

ScalarType promoteTypes(ScalarType left, ScalarType right) {
  if (left == right) return left;
  if (dtype_info(left).kind < dtype_info(right).kind) std::swap(left, right);
  const DtypeKind kind = dtype_info(left).kind;
  const DtypeSet both = dtype_set(left, right);
  TENON_CHECK((both & kFloat8Dtypes) == 0 &&
                  ((both & kUnsignedDtypes) == 0 || kind == DtypeKind::kFloating),
              "{} and {} do not promote to a common dtype; convert one of them first", left, right);
  switch (kind) {
    case DtypeKind::kComplex:
      return right == kDouble || right == kComplexDouble ? kComplexDouble : left;
    case DtypeKind::kBoolean:
    case DtypeKind::kInteger:
    case DtypeKind::kFloating:
      // An operand of a lower kind never widens the result: float16 with int64 is float16.
      if (dtype_info(right).kind != kind) return left;
  }
  return smallest_holding_both(kind, left, right);
}

std::ostream& operator<<(std::ostream& stream, ScalarType type) { return stream << toString(type); }
std::ostream& operator<<(std::ostream& stream, TypeMeta type) { return stream << type.name(); }

}  // namespace tenon
