#include "program/loaded_model.h"

#include <fmt/format.h>
#include <tenon/context.h>
#include <tenon/functions.h>

#include "core/dtypes.h"
#include "core/os/pages.h"
#include "core/overlap.h"
#include "program/ir/layout.h"
#include "program/ir/print.h"
#include "program/passes/dtype/dtype_change.h"
#include "program/runtime/sharing.h"
#include "program/shapes/specialize.h"

namespace tenon::program {
namespace {

Device device_of(const ProgramOptions& options) {
  TENON_CHECK(!options.device.is_meta(), "expected the device cpu or cuda, got meta");
  TENON_CHECK(!options.dtype || contains(kFloatingDtypes, *options.dtype),
              "expected a floating dtype of 16 bits or more, got {}", *options.dtype);
  TENON_CHECK(options.cached_shapes > 0, "expected cached_shapes of at least 1");
  return empty({0}, options.device).device();
}

// A merged weight would be a private copy of the mapped pages.
Switches switches_for(const ProgramOptions& options, WeightAccess access) {
  Switches switches = switches_of(options);
  if (access == WeightAccess::kMap && options.device.is_cpu() && !options.dtype)
    switches.reset(kProjections);
  return switches;
}

// A dynamic size of 0 or 1 would hide its dimension's stride, and pass for a broadcast.
bool is_a_fair_example(const Variable& variable) {
  for (size_t dim = 0; dim < variable.dynamic.size(); ++dim) {
    if (variable.dynamic[dim] && variable.example[dim] < 2) return false;
  }
  return !variable.rank_varies;
}

TensorInfo described(std::string name, const Variable& variable) {
  return {std::move(name), variable.dtype, IntArrayRef(variable.example).vec(), variable.dynamic};
}

}  // namespace

std::optional<cuda::StreamGuard> enter(Device device) {
  if (!device.is_cuda()) return std::nullopt;
  return std::optional<cuda::StreamGuard>(std::in_place, cuda::Stream::current(device.index()));
}

LoadedModel::LoadedModel(const Source& source, const ProgramOptions& options, WeightAccess access,
                         const LoadedModel* lender, Quantization quantization)
    : device_(device_of(options)),
      switches_(switches_for(options,
                             quantization == Quantization::kNone ? access : WeightAccess::kRead)) {
  try {
    TENON_CHECK(lender == nullptr || lender->device_ == device_,
                "expected to share weights with a program on {}", device_.str());
    // Mapped weights take no memory until they are quantised, one at a time.
    const bool maps_briefly = quantization != Quantization::kNone && access == WeightAccess::kRead;
    model_ = read_model(source, maps_briefly ? WeightAccess::kMap : access);
    Graph& graph = model_.graph;
    if (access == WeightAccess::kSkip) model_.info.graph_as_read = to_text(graph);
    // Passes replace the outputs' variables, but the layouts are to be the file's.
    for (const Argument& output : graph.outputs)
      output_orders_.push_back(output.id != kNoVariable ? graph[output.id].order : Shape());
    describe_signature(options.dtype);
    if (!model_.info.unsupported.empty()) return;
    const auto guard = enter(device_);
    layout_check_ =
        prepare(graph, device_, options.dtype, switches_,
                {lender != nullptr ? &lender->graph() : nullptr, quantization, maps_briefly});
    input_uses_ = input_uses(graph);
    detail::trim_heap();  // The parsed file took several times the memory of its text.
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const std::bad_alloc&) {
    empty_host_cache();
    throw OutOfMemoryError("cannot load " + source.name + ": out of host memory");
  } catch (const std::exception& error) {
    fail("cannot load {}: {}", source.name, error.what());
  }
}

void LoadedModel::describe_signature(std::optional<ScalarType> dtype) {
  const Graph& graph = model_.graph;
  ProgramInfo& info = model_.info;
  for (const VariableId id : graph.inputs)
    info.inputs.push_back(described(graph[id].name, graph[id]));
  for (const Argument& output : graph.outputs) {
    TensorInfo& added = info.outputs.emplace_back();
    if (output.id != kNoVariable) added = described({}, graph[output.id]);
    if (const auto* number = output.value.get_if<Scalar>()) added.dtype = number->type();
    added.name = std::to_string(info.outputs.size() - 1);
  }
  if (!dtype) return;
  const DtypeChange change = dtype_change(graph, *dtype);
  const auto convert = [&](TensorInfo& tensor, VariableId id) {
    if (id != kNoVariable && graph[id].is_tensor && change.converts(graph[id].dtype))
      tensor.dtype = dtype;
  };
  for (size_t i = 0; i < info.inputs.size(); ++i) convert(info.inputs[i], graph.inputs[i]);
  for (size_t i = 0; i < info.outputs.size(); ++i) convert(info.outputs[i], graph.outputs[i].id);
}

std::vector<std::string> LoadedModel::input_names() const {
  std::vector<std::string> names;
  for (const TensorInfo& input : info().inputs) names.push_back(input.name);
  return names;
}

void LoadedModel::check_supported() const {
  if (info().unsupported.empty()) return;
  std::string remedies;
  // torchao's own operators decompose, but only with the default table.
  const auto is_of_torchao = [](const std::string& name) { return name.starts_with("torchao."); };
  if (model_.lacks_operators &&
      (!model_.decomposed || std::ranges::any_of(info().unsupported, is_of_torchao)))
    remedies += "; run_decompositions() before saving may replace operators with ones that it has";
  if (model_.lacks_operators) remedies += "; a plug-in can add custom operators";
  if (!info().unchecked_guards.empty()) remedies += "; an export with static shapes has no guards";
  fail("Tenon lacks {}{}", fmt::to_string(fmt::join(info().unsupported, ", ")), remedies);
}

void LoadedModel::check_input(size_t index, const Tensor& given) const {
  const TensorInfo& expected = info().inputs[index];
  TENON_CHECK(given.defined() && !given.is_meta(),
              "expected the input {} to be a tensor with elements", expected.name);
  const ScalarType dtype = expected.dtype.value_or(kFloat);
  TENON_CHECK(given.scalar_type() == dtype || given.scalar_type() == model_.examples[index].dtype,
              "expected the input {} of dtype {}, got {}; convert it first", expected.name, dtype,
              given.scalar_type());
  TENON_CHECK(given.dim() == std::ssize(expected.example),
              "expected the input {} to have {} dimensions, like {}, got shape {}", expected.name,
              expected.example.size(), IntArrayRef(expected.example), given.sizes());
  if (input_uses_[index].written) check_writable(given, expected.name.c_str());
}

CacheKey LoadedModel::key_of(TensorList inputs) const {
  TENON_CHECK(inputs.size() == info().inputs.size(), "expected {} inputs ({}), got {}",
              info().inputs.size(), fmt::to_string(fmt::join(input_names(), ", ")), inputs.size());
  const bool guarded = model_.guards.reads_layouts();
  CacheKey key;
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(i, inputs[i]);
    key.append(inputs[i].sizes());
    if (!input(i).is_tensor) key.push_back(inputs[i].item<int64_t>());
    if (guarded || layout_check_.depends_on_strides()) key.append(inputs[i].strides());
    if (guarded || layout_check_.depends_on_offsets()) key.push_back(inputs[i].storage_offset());
  }
  // A captured graph holds the kernels that these switches chose.
  const Context& context = globalContext();
  for (const bool flag :
       {context.userEnabledMkldnn(), context.userEnabledCuDNN(), context.benchmarkCuDNN(),
        context.deterministicCuDNN(), context.allowTF32CuDNN(), context.allowTF32CuBLAS(),
        context.deterministicAlgorithms()})
    key.push_back(flag ? 1 : 0);
  Staging::append_to_key(key, input_uses_, inputs);
  return key;
}

Bindings LoadedModel::bindings_of(TensorList inputs) const {
  Bindings bindings;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = input(i).name;
    if (!input(i).is_tensor) bindings[name] = inputs[i].item<int64_t>();
    const bool reads_layouts = model_.guards.reads_layouts();
    if (reads_layouts) bindings[offset_name(name)] = inputs[i].storage_offset();
    for (int64_t dim = 0; dim < inputs[i].dim(); ++dim) {
      bindings[size_name(name, dim)] = inputs[i].size(dim);
      if (reads_layouts) bindings[stride_name(name, dim)] = inputs[i].stride(dim);
    }
  }
  return bindings;
}

Staging LoadedModel::stage(TensorList inputs) const {
  model_.guards.check(bindings_of(inputs));
  Staging staging(model_, input_uses_, inputs, device_);
  if (!layout_check_.depends_on_strides()) return staging;
  const Values planned = staging.allocate(kMeta);
  // The layout check runs the file's graph, so it needs the file's dtypes.
  Values given_in_file(inputs.size()), planned_in_file(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!input(i).is_tensor) {
      given_in_file[i] = planned_in_file[i] = planned[i];
    } else {
      const ExampleInput& example = model_.examples[i];
      given_in_file[i] = meta_like(inputs[i], example.dtype);
      // Passes may have given a plain value another layout, but pin_layouts() hides that.
      planned_in_file[i] = input_uses_[i].pinned
                               ? meta_like(planned[i].toTensor(), example.dtype)
                               : empty_in_order(inputs[i].sizes(), example.order,
                                                TensorOptions(example.dtype).device(kMeta));
    }
  }
  layout_check_.check(given_in_file, planned_in_file);
  return staging;
}

Graph LoadedModel::compile_for(const Staging& staging) const {
  return compile(model_.graph, staging.allocate(kMeta), device_, switches_);
}

std::optional<Graph> LoadedModel::compile_for_all_sizes() const try {
  const auto varies = [&](VariableId id) { return graph()[id].may_vary(); };
  if (!switches_[kCompileOnce] || std::ranges::none_of(graph().inputs, varies) ||
      !std::ranges::all_of(graph().variables, is_a_fair_example))
    return std::nullopt;
  const Staging staging = stage(example_inputs());
  if (const Graph exact = compile_for(staging);
      exact.needs_exact_sizes || first_dynamic_node(exact) != nullptr)
    return std::nullopt;
  Graph generic = graph();
  generic.is_generic = true;
  return compile(std::move(generic), staging.allocate(kMeta), device_, switches_);
} catch (const detail::InternalError&) {
  throw;
} catch (const Error&) {
  return std::nullopt;  // The example's sizes may be at fault, and the call's own need not be.
}

std::vector<Tensor> LoadedModel::written_among(TensorList inputs) const {
  std::vector<Tensor> written;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (input_uses_[i].written) written.push_back(inputs[i]);
  }
  return written;
}

std::vector<Tensor> LoadedModel::example_inputs() const {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < info().inputs.size(); ++i) {
    const ExampleInput& example = model_.examples[i];
    if (!input(i).is_tensor) {
      inputs.push_back(scalar_tensor(example.number, kLong));
      continue;
    }
    const Shape& sizes = input(i).example;
    const int64_t offset = std::max<int64_t>(example.offset, 0);
    inputs.push_back(empty({offset + span_of(sizes, example.strides)},
                           TensorOptions(example.dtype).device(kMeta))
                         .as_strided(sizes, example.strides, offset));
  }
  return inputs;
}

}  // namespace tenon::program
