// Files and folders that no other user can have tampered with.
#pragma once

#include <filesystem>
#include <string>

namespace tenon {

/// Creates a folder and its parents if they are absent. Returns whether the folder then belongs to
/// this user, and no other user may write to it.
bool make_private_folder(const std::filesystem::path& folder);

/// Returns a file's bytes, and sets its modification time to now. The result is empty unless the
/// path names a regular file of at most `limit` bytes that belongs to this user.
std::string read_and_touch_own_file(const std::filesystem::path& path, uintmax_t limit);

}  // namespace tenon
