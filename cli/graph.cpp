#include <memory>

#include "cli/graph_options.hpp"
#include "vessel/graph/write.hpp"
#include "vessel/jobs/graph_job.hpp"

namespace dtunet::cli {

void add_graph_options(CLI::App& command, vessel::GraphOptions& options,
                       std::set<vessel::GraphFormat>& further_formats) {
  using vessel::GraphFormat;
  static const std::map<std::string, GraphFormat> formats{{"graphml", GraphFormat::graphml},
                                                          {"swc", GraphFormat::swc},
                                                          {"markups", GraphFormat::markups}};
  command
      .add_option_function<std::vector<std::string>>(
          "--formats",
          [&](const std::vector<std::string>& names) {
            for (const std::string& name : names) further_formats.insert(formats.at(name));
          },
          "Write the graph in these too, besides VTP, CSV and JSON")
      ->check(CLI::IsMember(formats))
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag_callback(
      "--no-report", [&] { further_formats.erase(GraphFormat::report); },
      "Leave out the report, which holds pictures of the scan");
  command.add_flag("--bridge-gaps", options.bridge_gaps,
                   "Rejoin vessels across short gaps, and mark those branches");
}

std::string describe(const vessel::GraphTotals& totals) {
  return fmt::format("{:.0f} mm of vessel in {} branch(es), with {} junction(s) and {} loop(s)",
                     totals.length_mm, totals.branches, totals.junctions, totals.loops);
}

void add_graph(CLI::App& app, Session& session) {
  CLI::App& command =
      add_command(app, session, "graph", "Measure the branches and junctions of a mask",
                  "dtunet graph lumen.nii.gz -o results --formats swc");
  const auto job = std::make_shared<vessel::GraphJob>();
  command.add_option("MASK", job->mask, "A volume whose non-zero voxels are vessel")->required();
  command
      .add_option("-o,--output", job->output_folder,
                  "Folder for NAME_graph.vtp, _graph.json, _branches.csv and _report.html")
      ->required();
  CLI::Option* scan =
      command.add_option("--scan", job->scan, "The mask's scan, for the report's pictures");
  command
      .add_option("--atlas", job->atlas, "A folder with a CT atlas, for the branches' territories")
      ->needs(scan);
  add_graph_options(command, job->options, job->further_formats);
  add_overwrite_option(command);
  command.callback([job, &session] {
    job->device = session.device_for_a_short_job();
    const vessel::GraphJob::Outcome outcome = job->run();
    session.console.warn(outcome.warnings);
    session.console.note(
        fmt::format("{}: {}", outcome.overview.string(), describe(outcome.totals)));
    session.console.result(Json::parse(totals_json(outcome.totals)));
  });
}

}  // namespace dtunet::cli
