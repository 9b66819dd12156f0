#pragma once

#include <CLI/CLI.hpp>

namespace dtunet::cli {

/// Gives each command the options of io/overrides.hpp for the kinds of file that it reads.
void add_override_options(CLI::App& app);

}  // namespace dtunet::cli
