// Staging: bringing a call's inputs to the device, the dtypes and the layouts of a plan.
#pragma once

#include "core/lru_cache.h"
#include "program/model.h"

namespace tenon::program {

/// Says what a model does with the memory of one input.
struct InputUse {
  bool written;
  bool layout_read;  ///< A node reads its strides or its storage.
  bool pinned;       ///< Passes kept its layout, and allowed for writes through another input.
  bool resident;     ///< Its address is the same at every call.
};

std::vector<InputUse> input_uses(const Graph& graph);

class Staging {
 public:
  /// Chooses the layouts for inputs like these. Throws if they overlap, or are laid out, in a way
  /// that the model cannot follow.
  Staging(const Model& model, ArrayRef<InputUse> uses, TensorList inputs, Device device);

  /// Appends to a plan's key whatever the constructor reads of the inputs, besides their sizes.
  static void append_to_key(CacheKey& key, ArrayRef<InputUse> uses, TensorList inputs);

  /// Returns uninitialised tensors in the plan's layouts, and the integer inputs. Of the inputs
  /// `bound`, it keeps the resident ones and those that the model writes, such as caches, if it can
  /// use them in place.
  Values allocate(Device device, TensorList bound = {}) const;
  /// Identifies the inputs that allocate() would keep.
  CacheKey bindable_addresses(TensorList inputs) const;
  bool has_resident_inputs() const;
  void copy_in(TensorList inputs, const Values& staged) const;
  /// Is like allocate() and copy_in(), but uses each input in place if it can.
  Values stage(TensorList inputs) const;
  /// Gives the caller's tensors what the model wrote to their staged copies.
  void copy_back(TensorList inputs, const Values& staged) const;

 private:
  /// One allocation, which holds an input or a group of inputs that overlap.
  struct Block {
    ScalarType dtype;
    int64_t elements;
    std::vector<size_t> inputs;
  };

  struct Placement {
    std::string name;
    Shape sizes, strides;
    int64_t offset = 0;
    InputUse use;
    bool whole_storage = false;  ///< The model may read beyond the input's own elements.
    Value number = {};           ///< This is the value of an integer input.
  };

  void place_alone(size_t index, const Variable& variable, const ExampleInput& example,
                   const Tensor& input);
  void place_together(const Model& model, const std::vector<size_t>& group, TensorList inputs);
  void allocate(const Block& block, Device device, Values& staged) const;
  void copy_in(size_t index, const Tensor& input, const Tensor& staged) const;
  Values numbers() const;
  bool can_bind(const Block& block, TensorList inputs) const;
  bool is_in_place(const Block& block, size_t index, const Tensor& input) const;

  Device device_;
  std::vector<Placement> placements_;
  std::vector<Block> blocks_;
};

}  // namespace tenon::program
