#include "program/ir/print.h"

#include <fmt/format.h>

#include <map>

namespace tenon::program {
namespace {

std::string joined(const auto& items, const auto& to_text) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.push_back(to_text(item));
  return fmt::to_string(fmt::join(texts, ", "));
}

const char* format_name(MemoryFormat format) {
  switch (format) {
    case MemoryFormat::Contiguous: return "contiguous_format";
    case MemoryFormat::Preserve: return "preserve_format";
    case MemoryFormat::ChannelsLast: return "channels_last";
    case MemoryFormat::ChannelsLast3d: return "channels_last_3d";
  }
  return "?";
}

std::string literal_text(const Value& value) {
  if (const auto* number = value.get_if<Scalar>()) return shown(*number);
  if (const auto* text = value.get_if<std::string>()) return '"' + *text + '"';
  if (const auto* dtype = value.get_if<ScalarType>()) return shown(*dtype);
  if (const auto* format = value.get_if<MemoryFormat>()) return format_name(*format);
  if (const auto* list = value.get_if<Value::List>())
    return "[" + joined(*list, literal_text) + "]";
  return value.get_if<Layout>() != nullptr ? "strided" : value.kind();
}

class Printer {
 public:
  Printer(const Graph& graph, std::string indent) : graph_(graph), indent_(std::move(indent)) {}

  std::string print() {
    if (graph_.is_generic) add_line("# One graph serves all sizes.");
    for (const VariableId id : graph_.inputs) add_line(declaration(id) + " = input");
    for (VariableId id = 0; id < graph_.variable_count(); ++id) {
      if (graph_[id].constant.defined())
        add_line(declaration(id) + (graph_[id].learned ? " = parameter" : " = constant"));
    }
    for (const Node& node : graph_.nodes) print(node);
    add_line("return " + text_of(graph_.outputs));
    return std::move(text_);
  }

 private:
  void add_line(const std::string& line) { text_ += indent_ + line + "\n"; }

  // Passes copy variables with their names, so a repeated name gets a number.
  const std::string& name_of(VariableId id) {
    const auto [entry, is_new] = names_.try_emplace(id);
    if (is_new) {
      const std::string name = id < graph_.variable_count() ? graph_[id].name : "?";
      const int earlier = counts_[name]++;
      entry->second = earlier == 0 ? "%" + name : fmt::format("%{}.{}", name, earlier);
    }
    return entry->second;
  }

  std::string declaration(VariableId id) {
    const Variable& variable = graph_[id];
    std::vector<std::string> sizes;
    const bool specialised = variable.meta.defined();
    for (const int64_t size : specialised ? variable.meta.sizes() : IntArrayRef(variable.example)) {
      const bool dynamic = (!specialised || graph_.is_generic) &&
                           sizes.size() < variable.dynamic.size() && variable.dynamic[sizes.size()];
      sizes.push_back((size < 0 ? "" : std::to_string(size)) + (dynamic ? "?" : ""));
    }
    const std::string shape = fmt::format("[{}]", fmt::join(sizes, ", "));
    return name_of(id) + ": " + shown(variable.dtype) + (variable.is_tensor ? shape : "");
  }

  std::string text_of(ArrayRef<Argument> arguments) {
    return joined(arguments, [&](const Argument& argument) -> std::string {
      switch (argument.kind) {
        case Argument::kLiteral: return literal_text(argument.value);
        case Argument::kVariable: return name_of(argument.id);
        case Argument::kList: return "[" + text_of(argument.items) + "]";
        case Argument::kDevice: break;
      }
      return "device";
    });
  }

  static size_t count_without_defaults(const Node& node) {
    size_t count = node.arguments.size();
    if (node.row() == nullptr || count != node.row()->parameters.size()) return count;
    for (; count > 0; --count) {
      const auto make_default = node.row()->parameters[count - 1].make_default;
      const Argument& last = node.arguments[count - 1];
      if (make_default == nullptr || last.kind != Argument::kLiteral ||
          literal_text(last.value) != literal_text(make_default()))
        break;
    }
    return count;
  }

  void print(const Node& node) {
    std::string line =
        joined(variables_in(node.results), [&](VariableId id) { return declaration(id); });
    line += (line.empty() ? "" : " = ") + node.name();
    if (const std::string settings = settings_of(node); !settings.empty())
      line += "{" + settings + "}";
    line += "(" + text_of({node.arguments.data(), count_without_defaults(node)}) + ")";
    add_line(node.origin.empty() ? line : line + "  # " + node.origin);
    const auto* control = node.as<Control>();
    for (size_t i = 0; control != nullptr && i < control->bodies.size(); ++i) {
      if (control->kind == Control::kCond) add_line(i == 0 ? "  if true:" : "  if false:");
      if (control->kind == Control::kWhile) add_line(i == 0 ? "  while:" : "  do:");
      text_ += Printer(*control->bodies[i], indent_ + "    ").print();
    }
  }

  const Graph& graph_;
  const std::string indent_;
  std::string text_;
  std::map<VariableId, std::string> names_;
  std::map<std::string, int> counts_;
};

}  // namespace

std::string settings_of(const Node& node) {
  if (const auto* lay_out = node.as<LayOut>()) return "order=" + shown(lay_out->order);
  if (const WeightPtr weight = node.quantized_weight())
    return fmt::format("weight=[{}, {}], group={}", weight->rows, weight->depth,
                       weight->group_size());
  if (const auto* region = node.as<Region>()) {
    const std::string settings = region->kernel->settings();
    return fmt::format("{}{}{}", fmt::join(region->parts, " + "), settings.empty() ? "" : "; ",
                       settings);
  }
  const auto* rearrange = node.as<Rearrange>();
  if (rearrange == nullptr) return {};
  const Arrangement& factors = rearrange->arrangement;
  return fmt::format("sizes={}, strides={}, offset={}", shown(factors.sizes),
                     shown(factors.strides), factors.offset);
}

std::string to_text(const Value& literal) { return literal_text(literal); }

std::string to_text(const Graph& graph) { return Printer(graph, "").print(); }

}  // namespace tenon::program
