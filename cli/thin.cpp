#include <memory>

#include "cli/volume_job.hpp"
#include "kernels/skeleton/simple.hpp"
#include "kernels/topology/components.hpp"
#include "vessel/jobs/given_masks.hpp"

namespace dtunet::cli {
namespace {

using vessel::Thinning;

struct ThinOptions {
  VolumeJob job;
  Thinning method = Thinning::parallel;
  std::optional<int> iterations;
  bool fill_cavities = false;
};

void run_thin(const ThinOptions& options, Session& session) {
  if (options.iterations && !vessel::is_differentiable(options.method)) {
    throw CLI::ValidationError("--iterations", "needs --method soft, euler or boolean");
  }
  vessel::TimedSkeleton skeleton;
  Json outcome = options.job.run(
      session, vessel::read_vessel_mask, [&](const Tensor& given, const io::Grid& grid) {
        const Tensor mask = options.fill_cavities ? kernels::fill_cavities(given) : given;
        skeleton = vessel::timed_skeleton(mask, grid, options.method, options.iterations);
        for (const std::string& flaw : vessel::flaws_of(skeleton.mask, mask, options.method))
          session.console.warn({fmt::format("{}: {}", options.job.input, flaw)});
        return skeleton.mask;
      });
  outcome["skeleton_seconds"] = skeleton.seconds;
  session.console.result(outcome);
}

}  // namespace

void add_thin(CLI::App& app, Session& session) {
  CLI::App& command = add_command(app, session, "thin", "Thin a mask to its skeleton",
                                  "dtunet thin lumen.nii.gz -o centerline.nii.gz");
  const auto options = std::make_shared<ThinOptions>();
  options->job.add_options(command, "MASK", "A volume of labels or probabilities");
  add_thinning_option(command, options->method, vessel::kThinnings);
  command
      .add_option("--iterations", options->iterations,
                  "Of the differentiable skeletons: soft, euler and boolean. By default, enough "
                  "for the widest vessel")
      ->check(CLI::Range(1, kernels::kMostSimpleIterations).description(""));
  command.add_flag("--fill-cavities", options->fill_cavities,
                   "Fill the holes that the mask encloses, which otherwise stay as shells");
  command.callback([options, &session] { run_thin(*options, session); });
}

}  // namespace dtunet::cli
