// Loading plug-ins, and the table of their operators.
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "Config.h"
#include "core/os/fork_safe_mutex.h"
#include "core/os/shared_library.h"
#include "core/overlap.h"
#include "native/dispatch/boxing.h"
#include "native/dispatch/entry.h"
#include "native/dispatch/operator_table.h"

namespace tenon {
namespace {

struct Plugins {
  ForkSafeMutex mutex;
  std::set<const extension::Library*> libraries;
  std::map<std::string_view, native::Operator> operators;
};

Plugins& plugins() {
  static auto* const instance = new Plugins;
  return *instance;
}

std::vector<Value> unbox(const void* row, native::Arguments& values) {
  const auto& plugin = *static_cast<const extension::Operator*>(row);
  for (size_t i = 0; i < plugin.parameters.size(); ++i) {
    if (!plugin.parameters[i].written) continue;
    for (const Tensor& tensor : values.get<TensorList>(i)) {
      if (tensor.defined()) check_not_read_only(tensor, plugin.parameters[i].name);
    }
  }
  extension::Arguments arguments(values);
  return plugin.run(arguments);
}

// A plug-in states no facts, so its operators get the tags that forbid the most.
native::Operator row_for(const extension::Operator& given) {
  using native::Op, native::Tag, native::tag_set;
  const native::TagSet fresh = given.has_kernel ? tag_set({Tag::kFresh}) : 0;
  return {.info = given.info,
          .id = Op::kNone,
          .canonical = Op::kNone,
          .functional = Op::kNone,
          .tags = fresh | tag_set({Tag::kRandom, Tag::kDataDependent}),
          .shape_only = 0,
          .dtypes = kAnyDtypes,
          .parameters = given.parameters,
          .function = &given,
          .unbox = unbox,
          .formula = nullptr};
}

// Loading a file runs its static constructors, which may call Tenon. A plug-in for another binary
// interface must therefore be refused before it is loaded.
void check_soname(const std::string& path) {
  for (const std::string& needed : needed_libraries(path)) {
    TENON_CHECK(!needed.starts_with("libtenon.so.") || needed == TENON_SONAME(),
                "the plug-in was built for {}, and this is Tenon {} ({}); rebuild it with this one",
                needed, TENON_VERSION(), TENON_SONAME());
  }
}

bool is_compatible(const extension::Library& library) {
  const std::pair built_for(library.major, library.minor);
  return built_for >= std::pair(TENON_ABI_FIRST_RELEASE()) &&
         built_for <= std::pair(TENON_VERSION_MAJOR(), TENON_VERSION_MINOR());
}

}  // namespace

void extension::add_library(const Library& library) {
  TENON_CHECK(is_compatible(library),
              "the plug-in was built for Tenon {}.{}, and this is {}; build it again with this one",
              library.major, library.minor, TENON_VERSION());
  TENON_CHECK(
      &library.context() == &globalContext(),
      "the plug-in calls another copy of Tenon; link it and the program to one shared library");
  const std::lock_guard lock(plugins().mutex);
  if (plugins().libraries.contains(&library)) return;
  for (const Operator& row : library.operators)
    TENON_CHECK(!plugins().operators.contains(row.info.name),
                "another plug-in has already added {}; give one of them another namespace",
                row.info.name);
  for (const Operator& row : library.operators) plugins().operators[row.info.name] = row_for(row);
  plugins().libraries.insert(&library);
}

void load_library(const std::string& path) try {
  check_soname(path);
  // Binding is lazy, so a plug-in for a later release gets as far as the comparison of versions.
  const LoadedLibrary file = load_shared_library(std::filesystem::path(".") / path);
  TENON_CHECK(file.handle != nullptr, "{}", file.error);
  const auto describe =
      reinterpret_cast<const extension::Library* (*)()>(find_symbol(file, "tenon_plugin"));
  TENON_CHECK(describe != nullptr, "it is not a plug-in from tenon_add_operators()");
  extension::add_library(*describe());
} catch (...) {
  native::rethrow_from(("load_library: " + path).c_str());
}

std::vector<const native::Operator*> native::plugin_operators() {
  const std::lock_guard lock(plugins().mutex);
  std::vector<const Operator*> rows;
  for (const auto& [name, row] : plugins().operators) rows.push_back(&row);
  return rows;
}

const native::Operator* native::find_plugin_operator(std::string_view name) {
  const std::lock_guard lock(plugins().mutex);
  const auto found = plugins().operators.find(name);
  return found != plugins().operators.end() ? &found->second : nullptr;
}

}  // namespace tenon
