#include "program/pt2/records.h"

#include <cmath>
#include <numeric>

#include "core/shape.h"

namespace tenon::program {
namespace {

const Json::object_t::value_type& only_member(const Json& object) {
  TENON_CHECK(object.is_object() && object.size() == 1,
              "the graph is damaged (a union without exactly one key); export it again");
  return *object.get_ptr<const Json::object_t*>()->begin();
}

double real_of(const Json& number) {
  if (number == "Infinity") return HUGE_VAL;
  if (number == "-Infinity") return -HUGE_VAL;
  return number == "NaN" ? NAN : number.get<double>();
}

}  // namespace

Union::Union(const Json& object)
    : key(only_member(object).first), value(only_member(object).second) {}

ScalarType dtype_of(const Json& code) {
  const auto number = code.get<int64_t>();
  constexpr ScalarType kFirst[] = {kByte, kChar, kShort, kInt, kLong, kHalf, kFloat, kDouble};
  if (number >= 1 && number <= 8) return kFirst[number - 1];
  if (number == 12 || number == 13) return number == 12 ? kBool : kBFloat16;
  fail("it has {} tensors, which Tenon lacks; convert them before exporting",
       number >= 9 && number <= 11                    ? "complex"
       : number >= 29 && number <= 33                 ? "float8"
       : number == 28 || number == 34 || number == 35 ? "wide unsigned"
                                                      : "dtype " + code.dump());
}

int64_t example_of(const Json& size) {
  const Union given(size);
  if (given.key == "as_int") return given.value.get<int64_t>();
  const auto hint = given.value.find("hint");
  return hint == given.value.end() || hint->is_null() ? -1 : hint->at("as_int").get<int64_t>();
}

Variable variable_of(std::string name, const Json& metadata) {
  TENON_CHECK(metadata.value("layout", 7) == 7,
              "{} is not a dense tensor, and Tenon has no other kind", name);
  Variable variable{.name = std::move(name), .dtype = dtype_of(metadata.at("dtype"))};
  TENON_CHECK(metadata.at("sizes").size() <= kMaxRank, "it has a tensor of more than {} dimensions",
              kMaxRank);
  Shape strides;
  for (const Json& size : metadata.at("sizes")) {
    strides.push_back(example_of(metadata.at("strides").at(strides.size())));
    variable.example.push_back(example_of(size));
    variable.dynamic.push_back(!size.contains("as_int"));
  }
  variable.order.resize(strides.size());
  std::iota(variable.order.begin(), variable.order.end(), 0);
  std::ranges::reverse(variable.order);
  if (std::ranges::all_of(strides, [](int64_t stride) { return stride > 0; }))
    std::ranges::stable_sort(variable.order, {}, [&](int64_t dim) { return strides[dim]; });
  return variable;
}

std::optional<Value> literal_of(std::string_view key, const Json& value) {
  if (key == "as_none") return Value();
  if (key == "as_int") return value.get<int64_t>();
  if (key == "as_float") return real_of(value);
  if (key == "as_bool") return value.get<bool>();
  if (key == "as_string") return Value(value.get<std::string>());
  if (key == "as_scalar_type") return dtype_of(value);
  if (key == "as_layout" && value == 7) return kStrided;
  if (key == "as_memory_format" && value >= 1 && value <= 4) {
    constexpr MemoryFormat kFormats[] = {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast,
                                         MemoryFormat::ChannelsLast3d, MemoryFormat::Preserve};
    return kFormats[value.get<int>() - 1];
  }
  return std::nullopt;
}

}  // namespace tenon::program
