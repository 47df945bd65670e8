// The tenon command.
#include <tenon/tenon.h>

#include <CLI/CLI.hpp>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "models.h"

namespace {

std::string loaded_from(const tenon::LibraryInfo& library) {
  if (library.loaded_version.empty()) return "not found";
  return library.loaded_version + ", " +
         (library.loaded_path.empty() ? "linked statically" : library.loaded_path);
}

void print_info(bool as_json) {
  const tenon::BuildInfo info = tenon::build_info();
  if (as_json) {
    const auto or_null = [](const std::string& version) {
      return version.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(version);
    };
    auto libraries = nlohmann::ordered_json::object();
    for (const tenon::LibraryInfo& library : tenon::libraries())
      libraries[library.name] = {{"built_version", library.built_version},
                                 {"built_path", library.built_path},
                                 {"loaded_version", library.loaded_version},
                                 {"loaded_path", or_null(library.loaded_path)}};
    const nlohmann::ordered_json fields = {{"version", info.version},
                                           {"variant", info.variant},
                                           {"cpu_target", info.cpu_target},
                                           {"threads", tenon::get_num_threads()},
                                           {"cuda", or_null(info.cuda_version)},
                                           {"cudnn", or_null(info.cudnn_version)},
                                           {"onednn", or_null(info.onednn_version)},
                                           {"mpi", tenon::hasMPI()},
                                           {"nccl", tenon::hasNCCL()},
                                           {"libraries", libraries},
                                           {"gpus", info.gpus},
                                           {"operators", tenon::operators().size()}};
    std::cout << fields.dump(2) << '\n';
    return;
  }
  const auto or_absent = [](const std::string& version) {
    return version.empty() ? "not built" : version;
  };
  std::cout << "Tenon " << info.version << ", the " << info.variant << " variant\n"
            << "Operators: " << tenon::operators().size() << " overloads\n"
            << "CPU:       " << info.cpu_target << ", " << tenon::get_num_threads() << " threads\n"
            << "oneDNN:    " << or_absent(info.onednn_version) << '\n'
            << "CUDA:      " << or_absent(info.cuda_version) << '\n'
            << "cuDNN:     " << or_absent(info.cudnn_version) << '\n';
  const std::vector<tenon::LibraryInfo> libraries = tenon::libraries();
  for (const char* name : {"cuFFT", "cuSOLVER", "cuSPARSELt"}) {
    const auto found = std::ranges::find(libraries, name, &tenon::LibraryInfo::name);
    std::cout << std::left << std::setw(11) << std::string(name) + ": "
              << or_absent(found != libraries.end() ? found->built_version : "") << '\n';
  }
  std::cout << "MPI:       " << (tenon::hasMPI() ? "built" : "not built") << '\n'
            << "NCCL:      " << (tenon::hasNCCL() ? "built" : "not built") << '\n';
  for (size_t i = 0; i < info.gpus.size(); ++i)
    std::cout << "GPU " << i << ":     " << info.gpus[i] << '\n';
  if (info.gpus.empty()) std::cout << "GPU:       none usable\n";
  for (const tenon::LibraryInfo& library : libraries)
    std::cout << library.name << "\n  built with " << library.built_version << ", "
              << library.built_path << "\n  loaded     " << loaded_from(library) << '\n';
}

void print_operators(const std::string& part, bool with_docs) {
  bool found = false;
  for (const tenon::OperatorInfo& op : tenon::operators()) {
    if (op.name.find(part) == std::string_view::npos) continue;
    found = true;
    std::cout << op.schema << '\n';
    if (with_docs) std::cout << "    " << op.doc << '\n';
  }
  if (!found) throw tenon::Error("no operator has \"" + part + "\" in its name");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("ATen's operator set as a small C++ library.", "tenon");
  app.require_subcommand(1);

  bool as_json = false;
  CLI::App* info = app.add_subcommand("info", "Show what this build has, and what it finds here.");
  info->add_flag("--json", as_json, "Print JSON.");
  info->callback([&] { print_info(as_json); });

  std::string part;
  bool with_docs = false;
  CLI::App* ops = app.add_subcommand("ops", "List the operators' schemas.");
  ops->add_option("name", part, "Only those with this in their name.");
  ops->add_flag("--doc", with_docs, "Say what each does.");
  add_plugin_option(*ops);
  ops->callback([&] { print_operators(part, with_docs); });

  add_model_commands(app);

  CLI11_PARSE(app, argc, argv);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "tenon: " << error.what() << '\n';
  return 1;
}
