#include <tenon/context.h>

#include <map>

#include "core/tensor_impl.h"
#include "program/ir/layout.h"
#include "program/passes/passes.h"

namespace tenon::program {

void release_constant(Graph& graph, VariableId id) {
  graph[id].constant.reset();
  empty_host_cache();
}

void convert_constants(Graph& graph, ArrayRef<VariableId> ids,
                       FunctionRef<Tensor(const Tensor&)> convert) {
  std::map<std::tuple<const Storage*, ScalarType, bool>, std::vector<VariableId>> sharing;
  for (const VariableId id : ids) {
    const TensorImpl& fields = impl(graph[id].constant);
    sharing[{fields.storage, fields.dtype, fields.conjugated}].push_back(id);
  }
  for (const auto& [storage, members] : sharing) {
    const Tensor whole = convert(whole_storage(graph[members[0]].constant));
    for (const VariableId id : members) {
      Tensor& constant = graph[id].constant;
      constant = whole.as_strided(constant.sizes(), constant.strides(), constant.storage_offset());
    }
    empty_host_cache();
  }
}

}  // namespace tenon::program
