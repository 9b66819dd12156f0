#include <sstream>

#include "cli/command.hpp"
#include "cli/faults.hpp"
#include "cli/override_options.hpp"
#include "io/files/interrupts.hpp"
#include "tensor/version.hpp"
#include "train/distributed/launcher.hpp"

namespace {

using dtunet::cli::kFailedJob;
constexpr int kWrongCall = 2;
constexpr int kSignalled = 128;  // plus the signal, as in a shell

int run(int argc, char** argv, dtunet::cli::Session& session) {
  using namespace dtunet::cli;
  CLI::App app(
      "Vessel lumens, centerlines and graphs from a brain CTA or MRA. Not a medical device.",
      "dtunet");
  app.set_version_flag("--version", "dtunet " + std::string(dtunet::version()));
  app.require_subcommand(0, 1);
  for (const auto add :
       {add_extract, add_graph, add_mask, add_thin, add_lumen, add_evaluate, add_train, add_import,
        add_export, add_phantom, add_convert, add_bench, add_profile, add_info}) {
    add(app, session);
  }
  add_override_options(app);
  add_common_options(app, session);
  app.footer("Example:\n  dtunet extract head.nii.gz -o results");

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command such as extract");
  } catch (const CLI::Success& help) {
    std::ostringstream text;
    const int status = app.exit(help, text);
    Console::print(text.str());
    return status;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    session.console.error(std::string(error.what()) + "; see dtunet " +
                          (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help");
    return kWrongCall;
  }
  if (session.interrupt != 0) return kSignalled + session.interrupt;
  return session.failed ? kFailedJob : 0;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only printing can throw
  const dtunet::cli::FaultGuard guard;
  dtunet::cli::Session session;
  try {
    dtunet::train::share_cores_among_ranks();
    dtunet::io::discard_outputs_on_interrupt();
    return run(argc, argv, session);
  } catch (const std::exception&) {
    dtunet::cli::report_current_exception(session.console);
  }
  return kFailedJob;
}
