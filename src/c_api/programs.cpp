// The C API's programs.
#include <tenon/functions.h>
#include <tenon/program.h>

#include "c_api/boundary.h"

using namespace tenon;
using namespace tenon::c_api;

struct tenon_program {
  Program program;
};

namespace {

const Program& program_of(const tenon_program* handle) {
  return given(handle, "a program")->program;
}

template <class T>
const T& option_as(const Value& value, std::string_view name, const char* wanted) {
  TENON_CHECK(value.get_if<T>() != nullptr, "expected {} for the option {}, got {}", wanted, name,
              value.kind());
  return *value.get_if<T>();
}

Quantization quantization_named(const std::string& name) {
  if (name == "int8") return Quantization::kInt8;
  if (name == "int4") return Quantization::kInt4;
  TENON_CHECK(name == "float8", R"(expected weights of int8, int4 or float8, got "{}")", name);
  return Quantization::kFloat8;
}

struct Options {
  Options(const tenon_value* values, size_t count, const tenon_program* lender) {
    if (lender != nullptr) weights.share_with = &lender->program;
    for (const tenon_value& option : given(values, count, "options"))
      set(given(option.name, "a name for each option"), from_c(option));
  }

  void set(std::string_view name, const Value& value) {
    if (name == "device") {
      program.device = option_as<std::string>(value, name, "a text");
    } else if (name == "dtype") {
      program.dtype = option_as<ScalarType>(value, name, "a dtype");
    } else if (name == "weights") {
      quantization = quantization_named(option_as<std::string>(value, name, "a text"));
    } else if (name == "map_weights") {
      weights.map = option_as<Scalar>(value, name, "a bool").toBool();
    } else if (name == "cached_shapes") {
      program.cached_shapes =
          std::max<int64_t>(option_as<Scalar>(value, name, "an integer").toLong(), 0);
    } else {
      TENON_CHECK(name == "disable", R"(there is no option named "{}")", name);
      for (const Value& item : option_as<Value::List>(value, name, "a list"))
        program.disable.push_back(option_as<std::string>(item, name, "texts"));
    }
  }

  ProgramOptions program;
  WeightOptions weights;
  Quantization quantization = Quantization::kNone;
};

void describe(const Program& program, const std::vector<TensorInfo>& infos, size_t index,
              tenon_description* result) {
  TENON_CHECK(index < infos.size(), "expected an index below {}, got {}", infos.size(), index);
  const TensorInfo& info = infos[index];
  *given(result, "a place for the result") = {
      info.name.c_str(),
      info.dtype ? dtype_name(*info.dtype) : nullptr,
      info.example.size(),
      info.example.data(),
      nullptr,
      program.device().is_cuda() ? program.device().index() : -1};
}

}  // namespace

tenon_status tenon_program_load(const char* path, const tenon_value* options, size_t count,
                                const tenon_program* share_weights_with, tenon_program** result) {
  return create(result, [&] {
    const Options all(options, count, share_weights_with);
    return Program::load(given(path, "a path"), all.program, all.weights, all.quantization);
  });
}

tenon_status tenon_program_load_from_memory(const void* data, size_t bytes,
                                            const tenon_value* options, size_t count,
                                            const tenon_program* share_weights_with,
                                            tenon_program** result) {
  return create(result, [&] {
    const Options all(options, count, share_weights_with);
    return Program::load_from_memory(data, bytes, all.program, all.weights, all.quantization);
  });
}

tenon_status tenon_program_session(const tenon_program* program,
                                   const tenon_program* share_buffers_with,
                                   tenon_program** result) {
  return create(result, [&] {
    return share_buffers_with != nullptr ? program_of(program).session(share_buffers_with->program)
                                         : program_of(program).session();
  });
}

void tenon_program_free(tenon_program* program) { delete program; }

tenon_status tenon_program_count(const tenon_program* program, size_t* inputs, size_t* outputs) {
  return guarded([&] {
    given(outputs, "a place for the number of outputs");
    *given(inputs, "a place for the number of inputs") = program_of(program).inputs().size();
    *outputs = program_of(program).outputs().size();
  });
}

tenon_status tenon_program_input(const tenon_program* program, size_t index,
                                 tenon_description* result) {
  return guarded(
      [&] { describe(program_of(program), program_of(program).inputs(), index, result); });
}

tenon_status tenon_program_output(const tenon_program* program, size_t index,
                                  tenon_description* result) {
  return guarded(
      [&] { describe(program_of(program), program_of(program).outputs(), index, result); });
}

tenon_status tenon_program_run(const tenon_program* program, const tenon_value* inputs,
                               size_t count, tenon_value* result) {
  return guarded([&] {
    given(result, "a place for the result");
    const std::vector<TensorInfo>& wanted = program_of(program).inputs();
    TENON_CHECK(count <= wanted.size(), "expected {} inputs, got {}", wanted.size(), count);
    std::map<std::string, Tensor> named;
    for (const tenon_value& input : given(inputs, count, "inputs")) {
      const std::string name = input.name != nullptr ? input.name : wanted[named.size()].name;
      const Tensor tensor = input.kind == TENON_INTEGER ? scalar_tensor(input.as.integer, kLong)
                                                        : from_c(input).toTensor();
      TENON_CHECK(named.emplace(name, tensor).second, "the input {} was given twice", name);
    }
    *result = to_c(Value(program_of(program).run_named(named)));
  });
}

tenon_status tenon_program_reset(const tenon_program* program) {
  return guarded([&] { program_of(program).reset(); });
}
