// The zip file that holds a model.
#pragma once

#include <tenon/tensor.h>

#include <cstdio>
#include <map>
#include <memory>

#include "program/pt2/source.h"

struct zip;

namespace tenon::program {

class Archive {
 public:
  /// Throws, with the remedy, for the other kinds of file that PyTorch writes.
  explicit Archive(const Source& source);

  /// The model's name among the entries: "model" from torch.export.save.
  const std::string& model() const { return model_; }

  /// Names are from the root folder on.
  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// As uint8 on the CPU. Throws if the entry is missing or damaged.
  Tensor bytes(const std::string& name) const { return read(name, /*keeps=*/true); }
  /// Does the same, but maps the file's pages unless the entry is compressed, not aligned or in
  /// memory.
  Tensor mapped(const std::string& name) const;
  /// Returns 0 for an entry that is missing.
  int64_t size_of(const std::string& name) const;
  std::string text(const std::string& name) const;

  /// What the entries, or the weights that view them, may come to.
  uint64_t unpacked_limit() const { return unpacked_limit_; }

 private:
  std::vector<std::string> names_under(std::string_view folder) const;
  void find_model();
  uint64_t size_of(uint64_t index) const;
  Tensor read(const std::string& name, bool keeps) const;

  std::FILE* stream_ = nullptr;  ///< `zip_` owns it. It is null for bytes in memory.
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  std::map<std::string, uint64_t> entries_;
  std::string model_;
  uint64_t unpacked_limit_;
};

}  // namespace tenon::program
