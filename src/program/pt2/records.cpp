#include "program/pt2/records.h"

#include <cmath>

#include "core/dtype_table.h"
#include "core/json_limits.h"
#include "core/shape.h"
#include "program/ir/layout.h"

namespace tenon::program {
namespace {

constexpr int kStridedLayout = 7;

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

std::optional<ScalarType> dtype_for_code(const Json& code) {
  const auto number = code.get<int64_t>();
  return find_dtype([&](const DtypeInfo& row) { return row.pt2_code == number; });
}

}  // namespace

Json parse_json(const std::string& text) {
  detail::check_json(text, {.depth = 512, .items = 200'000, .shape_key = "sizes"});
  return Json::parse(text);
}

Json read_json(const Archive& archive, const std::string& name) {
  return parse_json(archive.text(name));
}

Union::Union(const Json& object)
    : key(only_member(object).first), value(only_member(object).second) {}

std::optional<std::string> missing_dtype(const Json& code) {
  if (dtype_for_code(code)) return std::nullopt;
  constexpr std::pair<int, const char*> kOthers[] = {
      {9, "complex32"}, {31, "float8_e4m3fnuz"}, {32, "float8_e5m2fnuz"}, {33, "float8_e8m0fnu"}};
  for (const auto& [number, name] : kOthers) {
    if (code == number) return name;
  }
  return "dtype " + code.dump();
}

std::optional<std::string> missing_tensor_kind(const Json& metadata) {
  if (metadata.value("layout", kStridedLayout) != kStridedLayout) return "sparse tensors";
  const std::optional<std::string> dtype = missing_dtype(metadata.at("dtype"));
  return dtype ? std::optional(*dtype + " tensors") : std::nullopt;
}

int64_t example_of(const Json& size) {
  const Union given(size);
  if (given.key == "as_int") return given.value.get<int64_t>();
  const auto hint = given.value.find("hint");
  return hint == given.value.end() || hint->is_null() ? -1 : hint->at("as_int").get<int64_t>();
}

Shape examples_of(const Json& sizes) {
  TENON_CHECK(sizes.size() <= kMaxRank, "it has a tensor of more than {} dimensions", kMaxRank);
  Shape examples;
  for (const Json& size : sizes) examples.push_back(example_of(size));
  return examples;
}

Variable variable_of(std::string name, const Json& metadata) {
  Variable variable{.name = std::move(name),
                    .dtype = dtype_for_code(metadata.at("dtype")).value_or(kFloat),
                    .example = examples_of(metadata.at("sizes"))};
  for (const Json& size : metadata.at("sizes"))
    variable.dynamic.push_back(!size.contains("as_int"));
  Shape strides = examples_of(metadata.at("strides"));
  TENON_CHECK(strides.size() == variable.example.size() || missing_tensor_kind(metadata),
              "the graph is damaged ({} has the wrong number of strides); export it again",
              variable.name);
  strides.resize(variable.example.size());
  // An expanded tensor, or one whose strides depend on data, counts as contiguous.
  const bool ordered = std::ranges::all_of(strides, [](int64_t stride) { return stride > 0; });
  variable.order = order_of(ordered ? strides : Shape(strides.size(), 1));
  const bool known = std::ranges::count(variable.example, -1) == 0;
  variable.dense =
      !known ||
      (example_of(metadata.value("storage_offset", Json{{"as_int", 0}})) == 0 &&
       same_strides(variable.example, strides, strides_in_order(variable.example, variable.order)));
  return variable;
}

std::optional<Value> literal_of(std::string_view key, const Json& value) {
  if (key == "as_none") return Value();
  if (key == "as_int" && value.is_number_unsigned()) return value.get<uint64_t>();
  if (key == "as_int") return value.get<int64_t>();
  if (key == "as_float") return real_of(value);
  if (key == "as_complex")
    return Scalar(Complex(real_of(value.at("real")), real_of(value.at("imag"))));
  if (key == "as_bool") return value.get<bool>();
  if (key == "as_string") return Value(value.get<std::string>());
  if (key == "as_scalar_type") return dtype_for_code(value).value_or(kFloat);
  if (key == "as_layout" && value == kStridedLayout) return kStrided;
  if (key == "as_memory_format" && value >= 1 && value <= 4) {
    constexpr MemoryFormat kFormats[] = {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast,
                                         MemoryFormat::ChannelsLast3d, MemoryFormat::Preserve};
    return kFormats[value.get<int>() - 1];
  }
  return std::nullopt;
}

}  // namespace tenon::program
