#pragma once

#include "cli/command.hpp"
#include "vessel/graph/build.hpp"
#include "vessel/graph/totals.hpp"
#include "vessel/jobs/graph_files.hpp"

// What `extract` and `graph` share.
namespace dtunet::cli {

void add_graph_options(CLI::App& command, vessel::GraphOptions& options,
                       std::set<vessel::GraphFormat>& further_formats);

std::string describe(const vessel::GraphTotals& totals);

}  // namespace dtunet::cli
