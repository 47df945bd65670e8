#include "native/engines/kernel_plan.h"

namespace tenon::native {

NodeSet with_inputs(ArrayRef<KernelNode> all, NodeSet nodes, bool within_pass) {
  for (int64_t i = std::ssize(all); i-- > 0;) {
    if (within_pass && all[i].is_per_row) nodes &= ~(NodeSet{1} << i);
    if (!has_dim(nodes, i)) continue;
    for (const uint8_t input : all[i].inputs()) nodes |= NodeSet{1} << input;
  }
  return nodes;
}

NodeSet KernelPlan::row_nodes(int pass) const {
  NodeSet found = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].is_per_row && nodes[i].pass == pass) found |= NodeSet{1} << i;
  }
  return found & live;
}

NodeSet KernelPlan::reductions(int pass) const {
  NodeSet found = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].is_reduction() && nodes[i].pass == pass + 1) found |= NodeSet{1} << i;
  }
  return found & live;
}

NodeSet KernelPlan::element_nodes(int pass) const {
  NodeSet wanted = 0;
  const NodeSet reduced = reductions(pass);
  for (int64_t i = 0; i < std::ssize(nodes); ++i) {
    if (has_dim(reduced, i)) wanted |= NodeSet{1} << nodes[i].operands[0];
  }
  for (const KernelStore& store : stores) {
    if (pass == passes) wanted |= NodeSet{1} << store.node;
  }
  return with_inputs(nodes, wanted, /*within_pass=*/true);
}

}  // namespace tenon::native
