// The parameters, buffers and constants of an archive.
#pragma once

#include "program/pt2/records.h"

namespace tenon::program {

/// Each entry of the archive is a whole storage, which several weights may view.
class Weights {
 public:
  explicit Weights(const Archive& archive);

  /// Returns a view of the entry that holds a weight, on the CPU. Each entry is read once.
  Tensor load(const std::string& name);

 private:
  struct Entry {
    std::string folder;
    Json description;
  };

  const Archive& archive_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Tensor> storages_;
  double viewed_bytes_ = 0;
};

}  // namespace tenon::program
