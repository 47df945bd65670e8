// The parameters, buffers and constants of an archive.
#pragma once

#include "program/pt2/read.h"
#include "program/pt2/records.h"

namespace tenon::program {

/// Each entry of the archive is a whole storage, which several weights may view.
class Weights {
 public:
  Weights(const Archive& archive, WeightAccess access);

  /// Returns a view of the entry that holds a weight, on the CPU. Each entry is read once.
  Tensor load(const std::string& name, bool is_parameter);

 private:
  struct Entry {
    std::string folder;
    Json description;
  };

  Tensor storage_of(const std::string& path, bool is_parameter) const;

  const Archive& archive_;
  const WeightAccess access_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Tensor> storages_;
  double viewed_bytes_ = 0;
};

}  // namespace tenon::program
