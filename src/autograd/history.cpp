#include "autograd/history.h"

#include <tenon/functions.h>

#include "autograd/shared_memory.h"

namespace tenon::autograd {
namespace {

struct Write {
  uint64_t version;
  uint32_t family;
  Input written;
};

struct WriteLog final : Attachment {
  std::vector<Write> writes;
};

// Logs are rare, so one lock serves them all.
constinit std::mutex log_mutex;

// Its first input is the tensor as it was. The others are the later writes, in order.
class Overwritten final : public GraphNode {
 public:
  std::string name() const override { return "OverwrittenBackward"; }

  void run(NodeGradients& gradients) override {
    const Metadata& own = inputs[0].metadata;
    AddressRange range(own);
    for (const Input& input : inputs) range.include(input.metadata);
    const Tensor flat = range.summed(gradients.of_results[0], own);
    const bool needs_mask = gradients.is_wanted[0] && may_overlap_itself(own);
    const Tensor is_kept = needs_mask ? tenon::ones_like(flat) : Tensor();
    for (size_t i = inputs.size(); i-- > 1;) {
      const Metadata& written = inputs[i].metadata;
      if (gradients.is_wanted[i]) gradients.of_inputs[i] = range.read(flat, written).clone();
      range.parts(flat, written).zero_();
      if (needs_mask) range.parts(is_kept, written).zero_();
    }
    if (gradients.is_wanted[0])
      gradients.of_inputs[0] =
          needs_mask ? range.masked(gradients.of_results[0], is_kept, own) : range.read(flat, own);
  }
};

History& attached_history(const Tensor& tensor) {
  TensorImpl& fields = impl(tensor);
  if (fields.history == nullptr) fields.history = new History;
  return static_cast<History&>(*fields.history);
}

bool is_only_user(const Storage& storage) {
  return storage.references - storage.saved_references == 1;
}

void follow_writes(const Tensor& tensor) {
  TensorImpl& fields = impl(tensor);
  std::unique_ptr<Attachment> finished;  // It is destroyed after the lock is released.
  const std::lock_guard lock(log_mutex);
  const auto* log = static_cast<const WriteLog*>(fields.storage->write_log.load());
  if (log == nullptr || fields.is_saved) return;
  History& history = attached_history(tensor);
  const Metadata own(tensor);
  std::vector<Input> inputs{{history.edge, own}};
  const auto unseen = std::ranges::upper_bound(log->writes, fields.version, {}, &Write::version);
  for (auto write = unseen; write != log->writes.end(); ++write) {
    const Metadata& written = write->written.metadata;
    if (write->family != fields.family || !AddressRange::may_meet(own, written)) continue;
    if (written == own) inputs.clear();
    inputs.push_back(write->written);
  }
  fields.version = fields.storage->version;
  if (is_only_user(*fields.storage)) finished.reset(fields.storage->write_log.exchange(nullptr));
  if (fields.requires_grad && history.is_leaf()) return;
  if (inputs.size() > 1) {
    const auto node = std::make_shared<Overwritten>();
    node->inputs = std::move(inputs);
    set_history(tensor, {node, 0});
  } else if (inputs[0].edge.node != history.edge.node) {
    set_history(tensor, inputs[0].edge);
  }
}

}  // namespace

History& history_of(const Tensor& tensor) {
  if (impl(tensor).storage->has_write_log()) follow_writes(tensor);
  return attached_history(tensor);
}

Accumulator& accumulator_of(const Tensor& tensor) {
  History& history = attached_history(tensor);
  if (history.accumulator == nullptr) history.accumulator = std::make_shared<Accumulator>();
  return *history.accumulator;
}

Edge edge_of(const Tensor& tensor) {
  if (!TensorImpl::is_tracked(tensor)) return {};
  const History& history = history_of(tensor);
  if (history.edge && history.is_leaf()) history.accumulator->follow_layout_of(tensor);
  return history.edge;
}

void set_history(const Tensor& tensor, Edge edge) {
  History& history = attached_history(tensor);
  // A tensor that retains its gradient goes on doing so.
  if (history.accumulator != nullptr && !history.is_leaf()) {
    const size_t count = std::erase_if(history.edge.node->retainers, [&](const auto& retainer) {
      return retainer.second.lock() == history.accumulator;
    });
    if (count > 0 && edge) edge.node->retainers.emplace_back(edge.result, history.accumulator);
  }
  impl(tensor).requires_grad = static_cast<bool>(edge);
  history.edge = std::move(edge);
}

bool is_or_views_leaf(const Tensor& tensor) {
  if (!impl(tensor).requires_grad) return false;
  const History& history = attached_history(tensor);
  return history.is_leaf() || history.views_leaf;
}

void check_may_record_write(const Tensor& tensor) {
  TENON_CHECK(!is_or_views_leaf(tensor),
              "cannot write in place to a leaf that requires a gradient, or to a view of one; use "
              "NoGradGuard to update a parameter");
}

void record_write(const Tensor& tensor, Edge edge) {
  TensorImpl& fields = impl(tensor);
  Storage& storage = *fields.storage;
  fields.version = storage.version;
  if (!is_only_user(storage)) {
    const std::lock_guard lock(log_mutex);
    if (!storage.has_write_log()) storage.write_log = new WriteLog;
    static_cast<WriteLog*>(storage.write_log.load())
        ->writes.push_back({fields.version, fields.family, {edge, Metadata(tensor)}});
  }
  set_history(tensor, std::move(edge));
}

Tensor alias_without_history(const Tensor& tensor) {
  const TensorImpl& source = impl(tensor);
  Tensor alias = TensorImpl::adopt(new TensorImpl(source.storage, source.dtype, source.device));
  TensorImpl& fields = impl(alias);
  fields.set_geometry(source.sizes, source.strides, source.offset);
  fields.conjugated = source.conjugated;
  fields.wrapped_number = source.wrapped_number;
  fields.wrapped_unsigned = source.wrapped_unsigned;
  fields.family = source.family;
  return alias;
}

void detach_in_place(const Tensor& tensor) {
  TensorImpl& fields = impl(tensor);
  fields.family = ++fields.storage->families;
  if (fields.history == nullptr) return;
  History& history = history_of(tensor);
  if (history.accumulator != nullptr && history.is_leaf()) history.accumulator->is_active = false;
  history.views_leaf = false;
  set_history(tensor, {});
}

void become(const Tensor& self, const Tensor& view) {
  TENON_CHECK(!impl(self).requires_grad || !history_of(self).is_leaf(),
              "cannot change the shape of a leaf that requires a gradient");
  set_history(self, edge_of(view));
  impl(self).set_geometry(view.sizes(), view.strides(), view.storage_offset());
}

}  // namespace tenon::autograd
