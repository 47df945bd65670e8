// What the fuzzers share.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

/// Returns the path of the file that each input is written to.
inline const std::string& fuzz_path() {
  static const std::string path =
      std::filesystem::temp_directory_path() / ("tenon-fuzz-" + std::to_string(getpid()));
  return path;
}
