#include "random_arguments.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <regex>
#include <sstream>

#include "environment.h"

namespace tenon::test {
namespace {

enum { kContiguous, kReversed, kChannelsLast, kStepped, kExpanded, kMisaligned, kLayouts };
enum { kOnes, kZeros, kSmall, kSigned, kExtreme, kFillings };

const std::pair<std::string, ScalarType> kDtypes[] = {
    {"float32", kFloat}, {"float64", kDouble}, {"bfloat16", kBFloat16}, {"float16", kHalf},
    {"int64", kLong},    {"int32", kInt},      {"int16", kShort},       {"uint8", kByte},
    {"int8", kChar},     {"bool", kBool}};

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

std::vector<int64_t> numbers_in(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  return {std::istream_iterator<int64_t>(stream), {}};
}

void print(std::ostream& out, const Value& value) {
  if (const auto* number = value.get_if<Scalar>()) {
    number->isFloatingPoint() ? out << number->toDouble() << 'f' : out << number->toLong();
  } else if (const auto* list = value.get_if<Value::List>()) {
    out << '[';
    for (const Value& item : *list) print(out << ' ', item);
    out << " ]";
  } else {
    const auto* text = value.get_if<std::string>();
    const auto* dtype = value.get_if<ScalarType>();
    out << (text != nullptr ? text->c_str() : dtype != nullptr ? toString(*dtype) : value.kind());
  }
}

}  // namespace

RandomArguments::RandomArguments(std::string_view schema, uint64_t seed, Device device)
    : chance_(seed), device_(device) {
  static const std::regex kParameter(
      R"((?:\(|, )(\w+)(?:\([^)]*\))?(\??)(\[(\d*)\](\??))? (\w+)(=?))");
  const std::string text(schema.substr(0, schema.rfind(") -> ")));
  for (std::sregex_iterator at(text.begin(), text.end(), kParameter), end; at != end; ++at) {
    const std::smatch& part = *at;
    parameters_.push_back({part[1], part[6], part[part[3].matched ? 5 : 2] == "?", part[3].matched,
                           part[7] == "=", part[4].length() > 0 ? std::stoi(part[4]) : 0});
  }
  start_afresh();
}

int64_t RandomArguments::integer(const std::string& name) {
  if (below(16) == 0) {
    // Only the CPU's memory limit refuses these sizes. Elsewhere the call would really compute
    // them.
    if (device_.is_cpu() && !kEmulated && below(3) == 0)
      return one_of<int64_t>({INT32_MAX, (1LL << 32) + 1, -(1LL << 31)});
    return one_of<int64_t>(
        {INT64_MAX, INT64_MIN, INT64_MAX - 1, INT64_MIN + 1, 1LL << 62, 1LL << 40, -(1LL << 40)});
  }
  if (below(6) == 0) return below(12) - 3;
  if (has(name, "dim")) return below(theme_.sizes.size() + 1) - below(2);
  if (has(name, "pad") || has(name, "mode") || has(name, "offset")) return below(3) / 2;
  return below(2) == 0 || theme_.sizes.empty() ? 1 : theme_.sizes[below(theme_.sizes.size())];
}

double RandomArguments::real() {
  return below(5) == 0
             ? one_of<double>({NAN, INFINITY, -INFINITY, 1e300, -1e19, 1e-300, -0.0, -1, 3e9})
             : one_of<double>({0, 0.1, 0.5, 1, 1, 2, 2.5});
}

RandomArguments::Recipe RandomArguments::recipe(const std::string& name) {
  Recipe made = theme_;
  if (below(3) == 0)
    made.sizes.resize(below(below(8) == 0 ? 8 : 5), theme_.sizes.empty() ? 2 : theme_.sizes.back());
  if (below(6) == 0 && !made.sizes.empty()) made.sizes[below(made.sizes.size())] = below(7);
  if (has(name, "ind") || has(name, "offsets") || has(name, "lengths") || has(name, "batch_sizes"))
    made.dtype = kLong;
  if (below(12) == 0) made.dtype = kDtypes[below(10)].second;
  made.layout = below(2) == 0 ? kContiguous : below(kLayouts);
  made.filling = below(kFillings);
  return made;
}

Value RandomArguments::literal(const Parameter& parameter) {
  const std::string& type = parameter.type;
  if (type == "int" || type == "SymInt") return integer(parameter.name);
  if (type == "float") return real();
  if (type == "bool" || type == "SymBool") return below(2) == 0 && parameter.name != "pin_memory";
  if (type == "Scalar")
    return below(2) == 0 ? Value(real()) : below(8) == 0 ? Value(true) : Value(integer(""));
  if (type == "ScalarType") return below(2) == 0 ? theme_.dtype : kDtypes[below(10)].second;
  if (type == "Layout") return kStrided;
  if (type == "Device") return below(5) == 0 ? Device(kMeta) : device_;
  if (type == "Generator") return Generator(7);
  if (type == "MemoryFormat") return static_cast<MemoryFormat>(below(4));
  if (parameter.name == "equation")
    return one_of({"...", "...,...->...", "ij,jk->ik", "ii", "i...,i", "ab->ba", "ij,ij->", "->",
                   "a->aa", "..a", ","});
  return one_of({"none",      "tanh",     "ij",    "xy",   "constant", "reflect",
                 "replicate", "circular", "valid", "same", "sum",      "prod",
                 "mean",      "amax",     "amin",  "add",  "multiply", "trunc",
                 "floor",     "left",     "right", "{}"});
}

RandomArguments::Argument RandomArguments::argument(const Parameter& parameter) {
  if (parameter.has_default && below(2) == 0) return {};
  if (parameter.optional ? below(3) == 0 : below(100) == 0) return {Argument::kLiteral};
  if (below(200) == 0)
    return {Argument::kLiteral, one_of<Value>({1.5, "text", kFloat, Value::List{}})};
  const int rank = static_cast<int>(theme_.sizes.size());
  const int count = !parameter.list ? 1
                    : parameter.length > 0 && below(8) > 0
                        ? parameter.length
                        : one_of({0, 1, 2, 3, 4, rank, rank, std::max(rank - 2, 1)});
  Argument made{parameter.type == "Tensor" ? Argument::kTensors : Argument::kLiteral};
  Value::List items;
  for (int i = 0; i < count; ++i) {
    if (made.kind == Argument::kLiteral) {
      items.push_back(literal(parameter));
    } else {
      made.tensors.push_back(
          parameter.list && below(20) == 0 ? std::nullopt : std::optional(recipe(parameter.name)));
    }
  }
  if (made.kind == Argument::kLiteral) made.literal = parameter.list ? Value(items) : items[0];
  if (parameter.list && parameter.name.ends_with("size") && parameter.length == 0 && below(2) == 0)
    made.literal = theme_.sizes;
  return made;
}

void RandomArguments::start_afresh() {
  theme_.sizes.assign(one_of({0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 5}), 2 + below(3));
  for (int64_t& size : theme_.sizes) size = below(3) == 0 ? 1 + below(5) : size;
  theme_.dtype = kDtypes[below(2) == 0 ? 0 : below(10)].second;
  arguments_.clear();
  for (const Parameter& parameter : parameters_) arguments_.push_back(argument(parameter));
  repairs_left_ = static_cast<int>(2 * parameters_.size());
}

// Changes an argument that the error names, to the shape or the dtype that it asks for.
void RandomArguments::repair(const std::string& error) {
  const std::string wish =
      error.substr(error.find(": ") + 1, error.find(", got") - error.find(": ") - 1) + " ";
  size_t which = below(parameters_.size()), earliest = std::string::npos;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const size_t at = wish.find(" " + parameters_[i].name + " ");
    if (at < earliest) std::tie(earliest, which) = std::pair(at, i);
  }
  Argument& wrong = arguments_[which];
  bool followed = false;
  for (std::optional<Recipe>& tensor : wrong.tensors) {
    if (!tensor) continue;
    if (const size_t at = wish.find("shape ["); at != std::string::npos) {
      const std::vector<int64_t> sizes = numbers_in(wish.substr(at + 7));
      double count = 1;
      for (const int64_t size : sizes) count *= std::max(std::abs(static_cast<double>(size)), 1.0);
      followed = count < 1e5 && sizes != tensor->sizes &&
                 std::ranges::all_of(sizes, [](int64_t size) { return size >= 0; });
      if (followed) tensor->sizes = sizes;
    }
    for (const auto& [name, dtype] : kDtypes) {
      if (followed && wrong.tensors.size() == 1) break;
      if (!has(wish, (" " + name).c_str()) || tensor->dtype == dtype) continue;
      tensor->dtype = dtype;
      followed = true;
    }
  }
  if (!followed) wrong = argument(parameters_[which]);
}

// Varies a call that succeeded. It either redraws one argument, or changes one size and perhaps the
// floating dtype in all the tensors, and redraws their layouts.
void RandomArguments::vary() {
  arguments_ = successes_[below(successes_.size())];
  repairs_left_ = 2;
  if (below(2) == 0) {
    const int which = below(parameters_.size());
    arguments_[which] = argument(parameters_[which]);
    return;
  }
  const int64_t from = 1 + below(5),
                to = one_of<int64_t>({0, 0, 1, 7, 17, 33, 67, from, from, from});
  const std::optional<ScalarType> dtype =
      below(3) == 0 ? std::optional(kDtypes[below(10)].second) : std::nullopt;
  for (Argument& each : arguments_) {
    for (std::optional<Recipe>& tensor : each.tensors) {
      if (!tensor) continue;
      int64_t count = 1;
      for (const int64_t size : tensor->sizes)
        count *= std::max<int64_t>(size == from ? to : size, 1);
      if (count < 5000) std::ranges::replace(tensor->sizes, from, to);
      if (dtype && isFloatingType(tensor->dtype)) tensor->dtype = *dtype;
      tensor->layout = below(kLayouts);
      if (below(3) == 0) tensor->filling = below(kFillings);
    }
  }
}

void RandomArguments::advance(const std::string& error) {
  if (parameters_.empty()) return;
  if (error.empty() && !on_meta_) successes_.push_back(arguments_);
  on_meta_ = below(20) == 0;
  if (!error.empty() && repairs_left_-- > 0) return repair(error);
  !successes_.empty() && below(5) > 0 ? vary() : start_afresh();
}

Tensor RandomArguments::make(const Recipe& recipe) const {
  std::vector<int64_t> sizes = recipe.sizes, order(sizes.size()), strides(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);  // The fastest dimension comes first.
  if (recipe.layout == kReversed) std::ranges::reverse(order);
  if (recipe.layout == kChannelsLast && order.size() > 2)
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  int64_t reach = recipe.layout == kStepped ? 2 : 1;
  for (const int64_t dim : order) {
    strides[dim] = recipe.layout == kExpanded && dim == order[sizes.size() / 2] ? 0 : reach;
    if (strides[dim] != 0) reach *= sizes[dim];
  }
  const int64_t offset = recipe.layout == kMisaligned ? 1 : 0;
  const bool real = isFloatingType(recipe.dtype);
  constexpr double kReals[] = {NAN, INFINITY, -INFINITY, 3e38, -1e20, 1e-40, -0.0, 1};
  constexpr int64_t kWhole[] = {INT64_MAX, -1, INT64_MIN, 1LL << 40, 0, -(1LL << 40), 1, 200};
  const Tensor values = empty(reach + offset, real ? kDouble : kLong);
  void* data = values.data_ptr();
  std::minstd_rand draws(reach + recipe.layout);
  for (int64_t i = 0; i < reach + offset; ++i) {
    const auto draw = static_cast<int64_t>(draws() >> 8);
    const int64_t mild = recipe.filling == kSigned  ? draw % 7 - 3
                         : recipe.filling == kSmall ? draw % 2
                         : recipe.filling == kOnes  ? 1
                                                    : 0;
    if (real) {
      static_cast<double*>(data)[i] =
          recipe.filling == kExtreme ? kReals[draw % 8] : 0.7 * static_cast<double>(mild);
    } else {
      static_cast<int64_t*>(data)[i] = recipe.filling == kExtreme ? kWhole[draw % 8] : mild;
    }
  }
  return values.to(recipe.dtype)
      .to(on_meta_ ? Device(kMeta) : device_)
      .as_strided(sizes, strides, offset);
}

Keywords RandomArguments::make() const {
  Keywords made;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const Argument& given = arguments_[i];
    Value::List tensors;
    for (const std::optional<Recipe>& tensor : given.tensors)
      tensors.emplace_back(tensor ? make(*tensor) : Tensor());
    if (given.kind != Argument::kLeftOut)
      made.emplace_back(parameters_[i].name, given.kind == Argument::kLiteral ? given.literal
                                             : parameters_[i].list            ? Value(tensors)
                                                                              : tensors[0]);
  }
  return made;
}

std::string RandomArguments::describe() const {
  std::ostringstream out;
  out << (on_meta_ ? "meta" : "");
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (arguments_[i].kind != Argument::kLeftOut) out << ' ' << parameters_[i].name << '=';
    if (arguments_[i].kind == Argument::kLiteral) print(out, arguments_[i].literal);
    for (const std::optional<Recipe>& tensor : arguments_[i].tensors) {
      if (tensor)
        out << toString(tensor->dtype) << IntArrayRef(tensor->sizes) << 'L' << tensor->layout << 'F'
            << tensor->filling;
      out << ';';
    }
  }
  return out.str();
}

}  // namespace tenon::test
