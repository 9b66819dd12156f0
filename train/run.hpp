#pragma once

#include <string>
#include <vector>

#include "train/checkpoint.hpp"
#include "train/distributed/ranks.hpp"
#include "train/run_folder.hpp"

namespace dtunet::train {

/// Progress callbacks. Only that of rank 0 is called.
class RunListener {
 public:
  virtual ~RunListener() = default;
  virtual void note(const std::string& message) = 0;
  virtual void warn(const std::vector<std::string>& messages) = 0;
  virtual void progressed(int64_t step, int64_t steps, double loss, double seconds_left) = 0;
};

/// What all runs of a process share.
struct RunContext {
  const Ranks& ranks;
  Device device;
  bool threads_given;  // else a resumed run goes back to its own number
  RunListener& listener;

  /// Rank 0 alone writes, validates and reports.
  bool leads() const { return ranks.rank() == 0; }

  /// Runs `work`, which would fail alike in every rank, and waits for all. The others hold their
  /// error back until rank 0 has got through, so one that they share is reported once.
  template <class Work>
  void together(Work work) const {
    try {
      work();
    } catch (...) {
      if (!leads()) ranks.any(true);
      throw;
    }
    ranks.any(false);
  }
};

struct RunOutcome {
  RunPaths paths;
  int64_t fold = 0;
  History history;
  bool finished = false;  // or else interrupted
};

/// Trains one network from `start` until the recipe's last step or an interrupt, and keeps the
/// run's files up to date. A run that is finished already is left as it is. Only rank 0 has a
/// `lock`.
RunOutcome run(Checkpoint start, const Split& split, const RunPaths& paths, const RunLock* lock,
               const RunContext& context);

}  // namespace dtunet::train
