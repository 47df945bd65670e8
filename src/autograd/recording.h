// What generated entry points use to record their calls. derivatives.yaml says what each does.
#pragma once

#include <memory>

#include "autograd/autocast.h"

namespace tenon::autograd {

inline bool is_tracked(const Tensor& tensor) { return TensorImpl::is_tracked(tensor); }
inline bool is_tracked(const std::optional<Tensor>& tensor) {
  return tensor && is_tracked(*tensor);
}
template <class Item>
bool is_tracked(ArrayRef<Item> tensors) {
  return std::ranges::any_of(tensors, [](const Item& each) { return is_tracked(each); });
}

/// Whether a call with these tensors may have a gradient to record.
template <class... Tensors>
TENON_ALWAYS_INLINE bool records(const Tensors&... tensors) {
  if (!(is_tracked(tensors) || ...)) [[likely]]
    return false;
  return GradMode::is_enabled();
}

/// Within one operator call, a write does not spoil the tensors that the call has saved: they get
/// copies of their own. This does that before a write to `storage`.
void preserve_saved_tensors(const Storage& storage);
/// Ends that protection, at the end of the outermost call.
void forget_saved_tensors();

/// Counts a write, which must come after this call.
inline void note_write(const Tensor& tensor) {
  if (!tensor.defined()) return;
  Storage& storage = *impl(tensor).storage;
  if (storage.saved_references.load(std::memory_order_relaxed) > 0) [[unlikely]]
    preserve_saved_tensors(storage);
  // Threads that write apart may lose a count, but the version still changes.
  storage.version.store(storage.version.load(std::memory_order_relaxed) + 1,
                        std::memory_order_relaxed);
}
inline void note_write(TensorList tensors) {
  for (const Tensor& tensor : tensors) note_write(tensor);
}

/// Marks an operator call on tracked tensors, if `is_active`. The calls that it makes are recorded
/// only with `records_inner_calls`.
class CallScope {
 public:
  explicit CallScope(bool is_active, bool records_inner_calls = true) : is_active_(is_active) {
    if (is_active) [[unlikely]]
      begin(records_inner_calls);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() {
    if (is_active_) [[unlikely]]
      end();
  }

  explicit operator bool() const { return is_active_; }

 private:
  static void begin(bool records_inner_calls) noexcept;
  static void end() noexcept;

  bool is_active_;
};

struct Derivative;
class OperatorNode;

/// Makes the node of one call. It is given the arguments in order, and then the results.
class Recording {
 public:
  /// A call in place writes its first argument, which is also its result.
  Recording(const Derivative& derivative, bool is_in_place);
  ~Recording();

  void add(const Tensor& tensor);
  void add(const std::optional<Tensor>& tensor);
  void add(TensorList tensors);
  void add(ArrayRef<std::optional<Tensor>> tensors);
  /// This is defined for the other types that a schema can have.
  template <class T>
  void add(const T& value);

  /// Saves the inputs that the gradients will need.
  void begin();

  void add_result(const Tensor& result);
  void add_result(const std::vector<Tensor>& results);
  void add_result(int64_t) { add_result(Tensor()); }
  template <class... Results>
  void add_result(const std::tuple<Results...>& results) {
    std::apply([this](const auto&... each) { (this->add_result(each), ...); }, results);
  }

 private:
  void add_input(const Tensor& tensor);

  std::shared_ptr<OperatorNode> node_;
  SmallVector<const Tensor*, 8> tensors_;
  size_t results_ = 0;
  bool is_in_place_;
  const CallScope scope_{true, /*records_inner_calls=*/false};
};

/// Calls `entry` again, without recording, and gives its results their history.
template <class Result, class... Parameters>
TENON_COLD Result call_recorded(const Derivative& derivative, Result (*entry)(Parameters...),
                                std::type_identity_t<Parameters>... arguments) {
  Recording recording(derivative, /*is_in_place=*/std::is_reference_v<Result>);
  (recording.add(arguments), ...);
  recording.begin();
  Result result = entry(arguments...);
  recording.add_result(result);
  return result;
}

}  // namespace tenon::autograd
