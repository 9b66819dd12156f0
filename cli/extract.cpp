#include <memory>

#include "cli/graph_options.hpp"
#include "kernels/runtime/precision.hpp"
#include "tensor/error.hpp"
#include "train/distributed/launcher.hpp"
#include "vessel/jobs/batch.hpp"

namespace dtunet::cli {
namespace {

class ExtractReport final : public vessel::BatchListener {
 public:
  explicit ExtractReport(Session& session) : session_(session) {}

  void started(const std::filesystem::path& scan, const vessel::Summary& so_far, size_t number,
               size_t count) override {
    session_.console.note(fmt::format("[{}/{}] {}: model {} on {}, because {}", number, count,
                                      so_far.name, vessel::ensemble_name(so_far.models),
                                      so_far.options.device.name(), so_far.why_this_model));
    // DICOM's results are not named after their folder, and a cohort has many.
    if (count > 1 && so_far.scan != scan.filename())
      session_.console.note("  from " + scan.native());
    if (const std::string note = so_far.note(); !note.empty()) session_.console.note("  " + note);
  }

  void progressed(int64_t done, int64_t total) override { session_.console.progress(done, total); }

  void finished(const vessel::Summary& summary) override {
    double seconds = 0;
    for (const auto& lap : summary.seconds) seconds += lap.second;
    session_.console.warn(summary.warnings);
    session_.console.note(fmt::format(
        "  {:.0f} mm3 of lumen in {} piece(s), {} centerline voxels{}, {:.1f} s",
        static_cast<double>(summary.facts.lumen_voxels) * summary.grid.voxel_mm3(),
        summary.facts.components, summary.facts.centerline_voxels,
        summary.facts.mask == vessel::MaskKind::no_skull ? ", no closed skull to mask by" : "",
        seconds));
    session_.console.note("  " + describe(summary.graph));
    outcome["scans"].push_back(Json::parse(summary.to_json()));
  }

  void failed(const std::filesystem::path& scan, const std::string& message) override {
    session_.failed = true;
    session_.console.error(message);
    outcome["failed"].push_back({{"scan", scan.string()}, {"error", message}});
  }

  Json outcome{{"scans", Json::array()}, {"failed", Json::array()}};

 private:
  Session& session_;
};

struct ExtractArguments {
  std::vector<std::string> inputs;
  std::string output;
  std::optional<std::string> mask;
  std::string precision = "auto";
  std::string ranks;
  vessel::BatchRequest request;
};

void extract_share(const ExtractArguments& given, const train::RankInfo& rank_info,
                   Session& session) {
  vessel::BatchRequest request = given.request;
  if (given.ranks.empty()) rank_info.expect_equal_arguments();
  if (given.ranks != "alone") {
    request.rank = rank_info.rank;
    request.ranks = rank_info.count;
  }
  request.inputs.assign(given.inputs.begin(), given.inputs.end());
  request.output_folder = given.output;
  request.options.brain_mask = given.mask != "none";
  if (given.mask && given.mask != "none") request.mask = *given.mask;
  request.options.device = rank_info.device(session.device_name);
  request.options.precision = kernels::parse_precision(given.precision, request.options.device);

  ExtractReport report(session);
  vessel::extract_batch(request, report);
  // A launcher's own expansion may have given each rank one scan, which nobody else would take.
  if (request.ranks > 1 && given.ranks.empty() && report.outcome["scans"].empty() &&
      report.outcome["failed"].empty()) {
    fail(
        "rank {} of {} has no share of so few scans; add --ranks share if all ranks get the same "
        "ones, and else --ranks alone",
        rank_info.rank, rank_info.count);
  }
  session.console.result(report.outcome);
}

void run_extract(const ExtractArguments& given, Session& session) {
  const train::RankInfo rank_info = train::RankInfo::from_launcher();
  if (rank_info.count > 1 && given.ranks != "alone") {
    session.console.note(fmt::format("rank {} of {} takes its share of the scans, on {} thread(s)",
                                     rank_info.rank, rank_info.count, cpu_threads()));
  }
  try {
    extract_share(given, rank_info, session);
  } catch (const Error& error) {
    session.failed = true;
    session.console.error(error.what());
  }
  rank_info.wait_until_exit_is_harmless();
}

}  // namespace

void add_extract(CLI::App& app, Session& session) {
  CLI::App& command = add_command(app, session, "extract",
                                  "Find the lumen, centerlines and vessel graph of angiograms",
                                  "dtunet extract head.nii.gz more_scans/ -o results");
  const auto given = std::make_shared<ExtractArguments>();
  vessel::ExtractOptions& options = given->request.options;
  command
      .add_option("SCAN", given->inputs,
                  "NIfTI, NRRD or MetaImage files, folders of them, or DICOM")
      ->required();
  command
      .add_option("-o,--output", given->output,
                  "Folder for NAME_lumen.nii.gz, _centerline.nii.gz, _graph.vtp, _graph.json, "
                  "_branches.csv, _summary.json and _report.html")
      ->required();
  command
      .add_option("--model", given->request.models,
                  "ct, mr or a model file; by default the intensities choose ct or mr. Repeat it "
                  "for an ensemble")
      ->allow_extra_args(false);
  command.add_option("--mask", given->mask,
                     "A file with the voxels to search, or none; by default CT gets a brain mask");
  command.add_option("--atlas", given->request.atlas,
                     "A folder with a CT atlas, for the brain mask and the branches' territories");
  command
      .add_option(
          "--overlap", options.overlap,
          "Share by which windows overlap, instead of the model's; 0 is the paper's plain tiling")
      ->check(number_within(0, 0.9));
  command.add_flag("--force", options.force,
                   "Keep a result that no angiogram of a head gives, such as a T1 scan's");
  command.add_flag("--mirror", options.mirror,
                   "Average the eight mirror images of each window, at eight times the cost");
  command
      .add_option_function<std::string>(
          "--centerline",
          [given](const std::string& source) {
            given->request.options.network_centerline = source == "network";
          },
          "Thin the lumen (the default), or take a cascade's skeleton network or DTUNet's second "
          "decoder")
      ->check(CLI::IsMember({"thinning", "network"}));
  add_thinning_option(command, options.thinning);
  add_graph_options(command, options.graph.value(), given->request.further_formats);
  command
      .add_option("--ranks", given->ranks,
                  "Under mpirun or srun: share out the scans, or take all of them alone")
      ->check(CLI::IsMember({"share", "alone"}));
  add_overwrite_option(command);
  add_precision_option(command, given->precision);
  command.callback([given, &session] { run_extract(*given, session); });
}

}  // namespace dtunet::cli
