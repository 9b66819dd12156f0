#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

namespace dtunet::train {

/// Where the files of a run lie.
struct RunPaths {
  std::filesystem::path folder;
  std::filesystem::path recipe = folder / "recipe.json";
  std::filesystem::path model = folder / "model.safetensors";
  std::filesystem::path last = folder / "last.safetensors";
  std::filesystem::path checkpoint = folder / "checkpoint.safetensors";
  std::filesystem::path log = folder / "log.csv";
  std::filesystem::path curves = folder / "curves.svg";
  std::filesystem::path scores = folder / "scores.csv";

  /// Within a run of all folds.
  RunPaths of_fold(int64_t fold) const { return {folder / ("fold_" + std::to_string(fold))}; }
};

/// The sole right to write a run's files. It ends with the process, however that ends.
class RunLock {
 public:
  /// Creates the folder, and clears what a killed job was writing. Fails if another job is at work
  /// there, or if files would be lost: those of any run unless `resume`, and else a model whose
  /// checkpoint is gone.
  RunLock(const RunPaths& paths, bool resume);

  /// Whether the folder is still the one that was locked. Otherwise another run may be there.
  bool is_held() const;
  const std::filesystem::path& path() const { return path_; }
  void expect_held() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace dtunet::train
