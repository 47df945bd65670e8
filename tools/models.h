// The commands that take an exported model.
#pragma once

namespace CLI {
class App;
}

/// Adds the commands run, inspect, bench and compare.
void add_model_commands(CLI::App& app);

/// Adds the option --plugin, which loads its libraries before the command runs.
void add_plugin_option(CLI::App& command);
