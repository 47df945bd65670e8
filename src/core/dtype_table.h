// What Tenon knows about each dtype.
//
// Code that depends on the dtype either reads this table or switches on the dtype without a
// default. The build treats an unhandled case as an error, so when a dtype is added, the compiler
// points at each place that must handle it.
#pragma once

#include <tenon/scalar_type.h>

#include <array>
#include <optional>

namespace tenon {

/// The kinds are in the order of promotion: an operation's result has the higher kind.
enum class DtypeKind { kBoolean, kInteger, kFloating, kComplex };

/// The numbers that a dtype, or each part of a complex one, can hold.
struct DtypeRange {
  /// Counts the significant bits without the sign, as std::numeric_limits does. An integer dtype's
  /// exact largest value is 2^digits - 1.
  int digits;
  double smallest_normal;  ///< It is 1 for an integer dtype.
  double lowest, largest;  ///< They are finite. The largest 64-bit integers are rounded up.
};

struct DtypeNames {
  const char* torch;
  const char* aten;
  const char* cpp;     ///< This is how ATen prints the element type.
  const char* kernel;  ///< This is the element type in the source that NVRTC compiles. Kernels see
                       ///< no complex dtype, but only its parts.
  const char* safetensors;  ///< It is empty if that format lacks the dtype.
};

struct DtypeInfo {
  ScalarType dtype;
  DtypeKind kind;
  size_t size;         ///< One element takes this many bytes.
  ScalarType compute;  ///< Arithmetic on the elements runs in this dtype.
  int pt2_code;        ///< This number stands for the dtype in a .pt2 file.
  DtypeRange range;
  DtypeNames names;
};

/// Messages list dtypes in the order of the rows, and promotion takes the first row that fits.
// clang-format off
inline constexpr DtypeInfo kDtypeTable[] = {
    {kBool, DtypeKind::kBoolean, 1, kLong, 12,
     {1, 1, 0, 1},
     {"bool", "Bool", "bool", "bool", "BOOL"}},
    {kByte, DtypeKind::kInteger, 1, kLong, 1,
     {8, 1, 0, UINT8_MAX},
     {"uint8", "Byte", "unsigned char", "unsigned char", "U8"}},
    {kChar, DtypeKind::kInteger, 1, kLong, 2,
     {7, 1, INT8_MIN, INT8_MAX},
     {"int8", "Char", "signed char", "signed char", "I8"}},
    {kShort, DtypeKind::kInteger, 2, kLong, 3,
     {15, 1, INT16_MIN, INT16_MAX},
     {"int16", "Short", "short int", "short int", "I16"}},
    {kInt, DtypeKind::kInteger, 4, kLong, 4,
     {31, 1, INT32_MIN, INT32_MAX},
     {"int32", "Int", "int", "int", "I32"}},
    {kLong, DtypeKind::kInteger, 8, kLong, 5,
     {63, 1, -0x1p63, 0x1p63},
     {"int64", "Long", "long int", "int64_t", "I64"}},
    {kHalf, DtypeKind::kFloating, 2, kFloat, 6,
     {11, 0x1p-14, -65504, 65504},
     {"float16", "Half", "c10::Half", "Half", "F16"}},
    {kBFloat16, DtypeKind::kFloating, 2, kFloat, 13,
     {8, 0x1p-126, -0x1.fep127, 0x1.fep127},
     {"bfloat16", "BFloat16", "c10::BFloat16", "BFloat16", "BF16"}},
    {kFloat, DtypeKind::kFloating, 4, kFloat, 7,
     {24, 0x1p-126, -0x1.fffffep127, 0x1.fffffep127},
     {"float32", "Float", "float", "float", "F32"}},
    {kDouble, DtypeKind::kFloating, 8, kDouble, 8,
     {53, 0x1p-1022, -0x1.fffffffffffffp1023, 0x1.fffffffffffffp1023},
     {"float64", "Double", "double", "double", "F64"}},
    {kUInt16, DtypeKind::kInteger, 2, kLong, 28,
     {16, 1, 0, UINT16_MAX},
     {"uint16", "UInt16", "short unsigned int", "unsigned short", "U16"}},
    {kUInt32, DtypeKind::kInteger, 4, kLong, 34,
     {32, 1, 0, UINT32_MAX},
     {"uint32", "UInt32", "unsigned int", "uint32_t", "U32"}},
    {kUInt64, DtypeKind::kInteger, 8, kLong, 35,
     {64, 1, 0, 0x1p64},
     {"uint64", "UInt64", "long unsigned int", "uint64_t", "U64"}},
    {kFloat8_e4m3fn, DtypeKind::kFloating, 1, kFloat, 29,
     {4, 0x1p-6, -448, 448},
     {"float8_e4m3fn", "Float8_e4m3fn", "c10::Float8_e4m3fn", "Float8_e4m3fn", "F8_E4M3"}},
    {kFloat8_e5m2, DtypeKind::kFloating, 1, kFloat, 30,
     {3, 0x1p-14, -57344, 57344},
     {"float8_e5m2", "Float8_e5m2", "c10::Float8_e5m2", "Float8_e5m2", "F8_E5M2"}},
    {kComplexFloat, DtypeKind::kComplex, 8, kComplexFloat, 10,
     {24, 0x1p-126, -0x1.fffffep127, 0x1.fffffep127},
     {"complex64", "ComplexFloat", "c10::complex<float>", "", "C64"}},
    {kComplexDouble, DtypeKind::kComplex, 16, kComplexDouble, 11,
     {53, 0x1p-1022, -0x1.fffffffffffffp1023, 0x1.fffffffffffffp1023},
     {"complex128", "ComplexDouble", "c10::complex<double>", "", ""}},
};
// clang-format on

/// Every dtype's number is below this one, so that a 32-bit mask can stand for a set of dtypes.
inline constexpr size_t kDtypeNumberLimit = 32;

namespace detail {

inline constexpr uint8_t kNoRow = UINT8_MAX;
inline constexpr auto kRowOfNumber = [] {
  std::array<uint8_t, kDtypeNumberLimit> rows = {};
  for (uint8_t& row : rows) row = kNoRow;
  uint8_t row = 0;
  for (const DtypeInfo& info : kDtypeTable) rows[static_cast<size_t>(info.dtype)] = row++;
  return rows;
}();

constexpr bool has_row(ScalarType type) {
  const auto number = static_cast<uint8_t>(type);
  return number < kDtypeNumberLimit && kRowOfNumber[number] != kNoRow;
}

[[noreturn]] TENON_API void throw_unknown_dtype(ScalarType type);

}  // namespace detail

/// Returns a dtype's row. Throws for a number that is not a dtype's.
constexpr const DtypeInfo& dtype_info(ScalarType type) {
  if (!detail::has_row(type)) [[unlikely]]
    detail::throw_unknown_dtype(type);
  return kDtypeTable[detail::kRowOfNumber[static_cast<uint8_t>(type)]];
}

/// Returns the dtype of the first row that satisfies `matches`, if there is one.
template <class Predicate>
constexpr std::optional<ScalarType> find_dtype(Predicate matches) {
  for (const DtypeInfo& row : kDtypeTable) {
    if (matches(row)) return row.dtype;
  }
  return std::nullopt;
}

/// Whether every row satisfies `holds`. It lets a static_assert tie other code to the table.
template <class Predicate>
constexpr bool for_every_dtype(Predicate holds) {
  return !find_dtype([&](const DtypeInfo& row) { return !holds(row); });
}

}  // namespace tenon
