#include "onednn/primitive.h"

#include <omp.h>

#include <list>

#include "core/backend.h"
#include "core/dtypes.h"
#include "core/parallel.h"
#include "core/storage.h"
#include "onednn/operations.h"

namespace tenon::onednn {
namespace {

constexpr size_t kPrimitivesPerThread = 1024;

struct Buffer {
  explicit Buffer(const Descriptor& layout)
      : storage(allocate_host(static_cast<int64_t>(layout.get_size())), false) {}

  Storage storage;
};

// Holds a weight in one packed layout. A weight may have several, as when one layer reads it
// transposed.
struct Packed {
  Packed(const Descriptor& from, const Descriptor& to) : from(from), to(to), buffer(to) {}

  Descriptor from, to;
  Buffer buffer;
};

class Primitive {
 public:
  explicit Primitive(const Plan& plan)
      : primitive_(plan.choice.get()), scratch_(unbound(plan.choice.scratchpad_desc())) {
    arguments_[DNNL_ARG_SCRATCHPAD] = scratch_;
    for (const Operand& operand : plan.operands) {
      const Descriptor wanted = operand.id == Epilogue::kFactorsArgument
                                    ? operand.layout
                                    : plan.choice.query_md(dnnl::query::exec_arg_md, operand.id);
      Port& port = ports_.emplace_back(Port{.id = operand.id,
                                            .given = operand.layout,
                                            .wanted = wanted,
                                            .user_memory = unbound(operand.layout)});
      const bool converts = wanted != operand.layout;
      arguments_[operand.id] = port.primitive_memory =
          converts ? unbound(wanted) : port.user_memory;
      if (converts && operand.use != Operand::kWritten)
        port.in = dnnl::reorder(port.user_memory, port.primitive_memory);
      if (converts && operand.use != Operand::kRead)
        port.out = dnnl::reorder(port.primitive_memory, port.user_memory);
    }
  }

  void run(ArrayRef<const void*> addresses, PackedWeight* packed) {
    std::list<Buffer> buffers;
    scratch_.set_data_handle(buffers.emplace_back(scratch_.get_desc()).storage.memory.data);
    for (size_t i = 0; i < ports_.size(); ++i) {
      Port& port = ports_[i];
      port.user_memory.set_data_handle(const_cast<void*>(addresses[i]));
      if (port.in && packed != nullptr && port.id == DNNL_ARG_WEIGHTS) {
        bind_packed(port, *packed);
      } else if (port.in || port.out) {
        fill(port, buffers.emplace_back(port.wanted));
      }
    }
    note_backend(Backend::kOneDnn);
    primitive_.execute(stream_, arguments_);
    for (Port& port : ports_) {
      if (port.out) port.out.execute(stream_, port.primitive_memory, port.user_memory);
    }
    stream_.wait();
  }

 private:
  // Connects one operand in the caller's layout to the primitive, which may want another.
  struct Port {
    int id;
    Descriptor given, wanted;
    dnnl::memory user_memory, primitive_memory = {};  // They are one object if the layouts agree.
    dnnl::reorder in = {}, out = {};  // Each is empty unless that conversion is needed.
  };

  static dnnl::memory unbound(const Descriptor& layout) {
    return {layout, engine(), DNNL_MEMORY_NONE};
  }

  void fill(Port& port, const Buffer& buffer) {
    port.primitive_memory.set_data_handle(buffer.storage.memory.data);
    if (port.in) port.in.execute(stream_, port.user_memory, port.primitive_memory);
  }

  // The reorder is slow, so it runs outside the lock that other threads' calls need. Threads that
  // race each make a copy, and the first to finish supplies the one that is kept.
  void bind_packed(Port& port, PackedWeight& packed) {
    std::list<Packed> made;
    if (bind_if_packed(port, packed, made)) return;
    fill(port, made.emplace_back(port.given, port.wanted).buffer);
    stream_.wait();
    bind_if_packed(port, packed, made);
  }

  // Binds the port to its packed weight and returns true, if that exists. Otherwise it stores the
  // copy in `made`, if there is one.
  static bool bind_if_packed(Port& port, PackedWeight& packed, std::list<Packed>& made) {
    const std::lock_guard lock(packed.mutex);
    if (packed.layouts == nullptr) packed.layouts = std::make_shared<std::list<Packed>>();
    auto& layouts = *static_cast<std::list<Packed>*>(packed.layouts.get());
    for (const Packed& known : layouts) {
      if (known.from == port.given && known.to == port.wanted) {
        port.primitive_memory.set_data_handle(known.buffer.storage.memory.data);
        return true;
      }
    }
    layouts.splice(layouts.end(), made);
    return false;
  }

  dnnl::primitive primitive_;
  dnnl::memory scratch_;
  dnnl::stream stream_{engine()};
  std::vector<Port> ports_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

// libtorch has its own copy of oneDNN, and both copies export the function that generates the GEMM
// kernels. If the dynamic linker binds this copy's calls to libtorch's function, this copy never
// gets its kernels.
bool gemm_has_kernels() {
  static const bool works = [] {
    const float one = 1;
    float product = 0;
    return dnnl_sgemm('N', 'N', 1, 1, 1, 1, &one, 1, &one, 1, 0, &product, 1) == dnnl_success;
  }();
  return works;
}

bool is_usable(std::string_view implementation) {
  return !implementation.starts_with("ref") &&
         (implementation.find("gemm:jit") == std::string_view::npos || gemm_has_kernels());
}

std::optional<Primitive> build(FunctionRef<Plan()> make_plan) try {
  const Plan plan = make_plan();
  if (!is_usable(plan.choice.impl_info_str())) return std::nullopt;
  return Primitive(plan);
} catch (const dnnl::error& error) {
  if (error.status == dnnl_out_of_memory) throw;
  return std::nullopt;
}

}  // namespace

const dnnl::engine& engine() {
  static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *cpu;
}

dnnl::memory::data_type data_type(ScalarType dtype) {
  switch (dtype) {
    case kFloat: return dnnl::memory::data_type::f32;
    case kBFloat16: return dnnl::memory::data_type::bf16;
    case kByte: return dnnl::memory::data_type::u8;
    case kChar: return dnnl::memory::data_type::s8;
    case kInt: return dnnl::memory::data_type::s32;
    case kBool:
    case kShort:
    case kComplexFloat:
    case kComplexDouble:
    case kUInt16:
    case kUInt32:
    case kUInt64:
    case kFloat8_e4m3fn:
    case kFloat8_e5m2:
    case kLong:
    case kHalf:
    case kDouble: break;
  }
  fail_internally("oneDNN was given a problem in {}", dtype);
}

std::string loaded_version() {
  return fmt::format("{}.{}.{}", dnnl_version()->major, dnnl_version()->minor,
                     dnnl_version()->patch);
}

bool has_bfloat16_instructions() {
  // An instruction set's number has the bits of those that it includes.
  return (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core_bf16) ==
         dnnl_cpu_isa_avx512_core_bf16;
}

bool has_vnni() {
  const auto has = [](dnnl_cpu_isa_t wanted) {
    return (dnnl_get_effective_cpu_isa() & wanted) == wanted;
  };
  return has(dnnl_cpu_isa_avx512_core_vnni) ||
         dnnl_get_effective_cpu_isa() == dnnl_cpu_isa_avx2_vnni;
}

void Epilogue::append(dnnl::algorithm function, double alpha, double beta) {
#if DNNL_VERSION_MAJOR >= 3
  steps_.append_eltwise(function, static_cast<float>(alpha), static_cast<float>(beta));
#else
  steps_.append_eltwise(1, function, static_cast<float>(alpha), static_cast<float>(beta));
#endif
}

void Epilogue::scale(double factor) {
  if (factor != 1) append(dnnl::algorithm::eltwise_linear, factor);
}

void Epilogue::accumulate(double factor) {
  if (factor != 0) steps_.append_sum(static_cast<float>(factor));
}

void Epilogue::activate(Activation activation) {
  // oneDNN's ReLU turns NaN into 0. Its ELU with a factor of 0 is a ReLU that does not.
  switch (activation) {
    case Activation::kRelu: return append(dnnl::algorithm::eltwise_elu, 0);
    case Activation::kGelu: return append(dnnl::algorithm::eltwise_gelu_erf, 0);
    case Activation::kGeluTanh: return append(dnnl::algorithm::eltwise_gelu_tanh, 0);
    case Activation::kSilu: return append(dnnl::algorithm::eltwise_swish, 1);
    case Activation::kHardswish: return append(dnnl::algorithm::eltwise_hardswish, 1.0 / 6, 0.5);
    case Activation::kNone: return;
  }
}

void Epilogue::quantize(const AffineQuantization& quantization, ScalarType dtype) {
  const auto [scale, zero, lowest, highest] = quantization;
  if (scale != 1 || zero != 0)
    append(dnnl::algorithm::eltwise_linear, 1 / scale, static_cast<double>(zero));
  const auto low = static_cast<double>(lowest), high = static_cast<double>(highest);
  if (low > dtype_range(dtype).lowest || high < dtype_range(dtype).largest)
    append(dnnl::algorithm::eltwise_clip, low, high);
}

dnnl::primitive_attr Epilogue::attributes() const {
  dnnl::primitive_attr attributes;
#if DNNL_VERSION_MAJOR >= 3
  if (!factors_.empty()) attributes.set_scales_mask(DNNL_ARG_WEIGHTS, weight_mask_);
#else
  if (!factors_.empty()) attributes.set_output_scales(1 << 1, factors_.vec());
#endif
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_post_ops(steps_);
  return attributes;
}

bool run(CacheKey key, FunctionRef<Plan()> plan, ArrayRef<const void*> addresses,
         PackedWeight* packed) try {
  thread_local LruCache<std::optional<Primitive>> primitives(kPrimitivesPerThread);
  const ThreadLimit limit;
  // A primitive divides its work for a fixed number of threads.
  key.append({omp_get_max_threads(), packed != nullptr ? 1 : 0});
  std::optional<Primitive>& primitive = primitives.get(key, [&] { return build(plan); });
  if (primitive) primitive->run(addresses, packed);
  return primitive.has_value();
} catch (const dnnl::error& error) {
  if (error.status == dnnl_out_of_memory) throw OutOfMemoryError("out of host memory in oneDNN");
  fail("oneDNN failed: {}", error.what());
}

}  // namespace tenon::onednn
