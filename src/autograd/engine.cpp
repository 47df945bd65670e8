// The backward pass. It runs on the caller's thread, so a cuda::Graph can capture it.
#include <tenon/autograd.h>
#include <tenon/functions.h>

#include <queue>

#include "autograd/autocast.h"
#include "autograd/history.h"

namespace tenon::autograd {
namespace {

// Undoes the broadcasting, the promotion and the move between devices that an input went through.
Tensor fitted(Tensor gradient, const Metadata& input) {
  if (gradient.sizes() != input.sizes()) {
    while (gradient.dim() < input.dim() && input.size(input.dim() - gradient.dim() - 1) == 1)
      gradient = gradient.unsqueeze(0);
    TENON_CHECK(broadcasts_to(input.sizes(), gradient.sizes()),
                "expected a gradient of shape {}, got {}", input.sizes(), gradient.sizes());
    gradient = gradient.sum_to_size(input.sizes());
  }
  if (gradient.is_complex() && !input.is_complex()) gradient = tenon::real(gradient);
  if (gradient.scalar_type() == input.scalar_type() && gradient.device() == input.device())
    return gradient;
  return gradient.to(input.options());
}

Tensor first_gradient(const Tensor& output, const Tensor& given) {
  if (!given.defined()) {
    TENON_CHECK(output.numel() == 1 && !output.is_complex(),
                "expected a gradient for the {} output of shape {}, as it is not one real number",
                output.scalar_type(), output.sizes());
    return tenon::ones_like(output);
  }
  TENON_CHECK(given.sizes() == output.sizes() && given.is_complex() == output.is_complex(),
              "expected a gradient like its {} output of shape {}, got {} and {}",
              output.scalar_type(), output.sizes(), given.scalar_type(), given.sizes());
  return given.to(output.options());
}

class Pass;
constinit thread_local Pass* current_pass = nullptr;

class Pass {
 public:
  Pass(bool keeps_graph, bool creates_graph)
      : grad_mode_(creates_graph),
        outer_(std::exchange(current_pass, this)),
        outer_calls_(std::exchange(thread_modes().recorded_calls, 0)) {
    gradients_.keeps_graph = keeps_graph;
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() {
    current_pass = outer_;
    thread_modes().recorded_calls = outer_calls_;
  }

  // Returns the gradients of `targets`. Without any, it fills the grad() of every leaf.
  variable_list run(const variable_list& outputs, const variable_list& given,
                    const variable_list& targets) {
    TENON_CHECK(given.empty() || given.size() == outputs.size(),
                "expected a gradient for each of {} outputs, got {}", outputs.size(), given.size());
    has_targets_ = !targets.empty();
    captured_.resize(targets.size());
    for (size_t i = 0; i < targets.size(); ++i) {
      const Edge& edge = held_.emplace_back(checked_edge("input", i, targets[i]));
      tasks_[edge.node.get()].captures.emplace_back(edge.result, i);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Edge& edge = held_.emplace_back(checked_edge("output", i, outputs[i]));
      explore(*edge.node);
      receive(edge, first_gradient(outputs[i], given.empty() ? Tensor() : given[i]));
    }
    for (auto& [node, task] : tasks_) {
      if (task.is_explored && task.waiting == 0) ready_.emplace(node->priority, node);
    }
    while (!ready_.empty()) {
      GraphNode& node = *ready_.top().second;
      ready_.pop();
      try {
        run_node(node);
      } catch (Error& error) {
        error.set_operator(node.name());
        throw;
      }
    }
    return std::move(captured_);
  }

  void run_callbacks() {
    // A callback may queue another.
    for (size_t i = 0; i < callbacks.size(); ++i) {  // NOLINT(modernize-loop-convert)
      const std::function<void()> callback = std::move(callbacks[i]);
      callback();
    }
  }

  std::vector<std::function<void()>> callbacks;

 private:
  struct Task {
    bool is_needed() const { return runs || !captures.empty(); }

    std::vector<Tensor> gradients;
    std::vector<std::pair<size_t, size_t>> captures;  // Each is a result and its target's index.
    int64_t waiting = 0;                              // This many edges have yet to deliver.
    bool is_explored = false, runs = false;
  };

  static Edge checked_edge(const char* kind, size_t index, const Tensor& tensor) {
    TENON_CHECK(tensor.defined(), "expected a tensor for {} {}, got an undefined one", kind, index);
    Edge edge = edge_of(tensor);
    TENON_CHECK(edge, "{} {} does not require a gradient, and has no grad_fn", kind, index);
    return edge;
  }

  // Counts the edges that lead to each node. A node runs if it leads to a target.
  void explore(GraphNode& root) {
    struct Visit {
      GraphNode* node;
      Task* task;
      size_t next;
    };
    std::vector<Visit> path;
    const auto enter = [&](GraphNode& node, Task& task) {
      if (!std::exchange(task.is_explored, true)) path.push_back({&node, &task, 0});
    };
    enter(root, tasks_[&root]);
    while (!path.empty()) {
      auto& [node, task, next] = path.back();
      if (next < node->inputs.size()) {
        if (GraphNode* earlier = node->inputs[next++].edge.node.get()) {
          Task& other = tasks_[earlier];
          ++other.waiting;
          enter(*earlier, other);
        }
        continue;
      }
      task->runs = !has_targets_ || std::ranges::any_of(node->inputs, [&](const Input& input) {
        return is_wanted(input.edge);
      });
      path.pop_back();
    }
  }

  bool is_wanted(const Edge& edge) {
    return edge && (!has_targets_ || tasks_[edge.node.get()].is_needed());
  }

  void receive(const Edge& edge, Tensor gradient) {
    std::vector<Tensor>& sums = tasks_[edge.node.get()].gradients;
    sums.resize(edge.node->result_count);
    add_to(sums[edge.result], std::move(gradient));
  }

  void observe(GraphNode& node, const Task& task, std::vector<Tensor>& gradients) {
    for (const Hook& hook : std::vector(node.hooks)) {
      Tensor& gradient = gradients[hook.result];
      const Tensor changed = gradient.defined() ? hook.call(gradient) : Tensor();
      if (!changed.defined()) continue;
      TENON_CHECK(changed.sizes() == gradient.sizes() && changed.dtype() == gradient.dtype() &&
                      changed.device() == gradient.device(),
                  "expected a hook to keep its gradient's shape, dtype and device");
      gradient = changed;
    }
    for (const auto& [result, target] : task.captures) captured_[target] = gradients[result];
    for (const auto& [result, retainer] : node.retainers) {
      const std::shared_ptr<Accumulator> accumulator = retainer.lock();
      if (!has_targets_ && accumulator != nullptr && gradients[result].defined())
        accumulator->add(gradients[result]);
    }
  }

  void run_node(GraphNode& node) {
    Task& task = tasks_[&node];
    gradients_.of_results = std::move(task.gradients);
    gradients_.of_inputs.assign(node.inputs.size(), Tensor());
    const bool has_gradient = !gradients_.of_results.empty();
    if (has_gradient && task.is_needed()) observe(node, task, gradients_.of_results);
    gradients_.is_wanted.clear();
    for (const Input& input : node.inputs) gradients_.is_wanted.push_back(is_wanted(input.edge));
    if (has_gradient && task.runs) node.run(gradients_);
    gradients_.of_results.clear();
    if (task.runs && !gradients_.keeps_graph) node.release();
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto& [edge, metadata] = node.inputs[i];
      Tensor gradient = std::move(gradients_.of_inputs[i]);
      if (gradient.defined() && gradients_.is_wanted[i])
        receive(edge, fitted(std::move(gradient), metadata));
      if (edge && --tasks_[edge.node.get()].waiting == 0)
        ready_.emplace(edge.node->priority, edge.node.get());
    }
  }

  const AutoGradMode grad_mode_;
  const AutocastPause pause_;
  Pass* outer_;
  int outer_calls_;
  bool has_targets_ = false;
  std::vector<Edge> held_;
  std::unordered_map<GraphNode*, Task> tasks_;
  std::priority_queue<std::pair<uint64_t, GraphNode*>> ready_;
  NodeGradients gradients_;
  variable_list captured_;
};

}  // namespace

void backward(const variable_list& tensors, const variable_list& grad_tensors,
              std::optional<bool> retain_graph, bool create_graph, const variable_list& inputs) {
  variable_list targets;
  for (const Tensor& input : inputs) {
    const auto is_it = [&](const Tensor& other) { return other.is_same(input); };
    if (std::ranges::none_of(targets, is_it)) targets.push_back(input);
  }
  Pass pass(retain_graph.value_or(create_graph), create_graph);
  variable_list gradients = pass.run(tensors, grad_tensors, targets);
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!gradients[i].defined()) continue;
    NodeGradients one;
    one.of_results.push_back(std::move(gradients[i]));
    accumulator_of(targets[i]).run(one);
  }
  pass.run_callbacks();
}

variable_list grad(const variable_list& outputs, const variable_list& inputs,
                   const variable_list& grad_outputs, std::optional<bool> retain_graph,
                   bool create_graph, bool allow_unused) {
  TENON_CHECK(!inputs.empty(), "grad: expected at least one input");
  Pass pass(retain_graph.value_or(create_graph), create_graph);
  variable_list gradients = pass.run(outputs, grad_outputs, inputs);
  for (size_t i = 0; i < inputs.size(); ++i)
    TENON_CHECK(allow_unused || gradients[i].defined(),
                "grad: the outputs do not depend on input {}; set allow_unused to permit that", i);
  pass.run_callbacks();
  return gradients;
}

void queue_callback(std::function<void()> callback) {
  TENON_CHECK(current_pass != nullptr, "queue_callback: this thread is not in a backward pass");
  current_pass->callbacks.push_back(std::move(callback));
}

}  // namespace tenon::autograd
