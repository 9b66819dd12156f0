#include "train/run_folder.hpp"

#include <cerrno>
#include <cstring>

#include <sys/stat.h>

#include "io/files/file_lock.hpp"
#include "io/files/output_files.hpp"
#include "tensor/error.hpp"

namespace dtunet::train {

namespace fs = std::filesystem;

RunLock::RunLock(const RunPaths& paths, bool resume) : path_(paths.folder / ".lock") {
  const std::string& name = paths.folder.native();
  if (name.empty()) fail("the output's name is empty");
  std::error_code error;
  fs::create_directories(paths.folder, error);
  if (error) fail("{}: cannot make this folder: {}; choose another place", name, error.message());

  // A file, because NFS locks only what is open for writing.
  file_.reset(std::fopen(path_.c_str(), "ae"));
  if (!file_) fail("{}: cannot write: {}; choose another place", name, std::strerror(errno));
  // A job that was just killed holds its lock until its last write has reached the disk.
  if (!io::lock_within(fileno(file_.get()), std::chrono::seconds(2)))
    fail("{}: another job is training in this folder; wait for it, or choose another", name);

  for (const fs::path& path : {paths.recipe, paths.checkpoint, paths.model, paths.last, paths.log,
                               paths.curves, paths.scores, paths.of_fold(0).folder}) {
    if (!resume && fs::exists(path)) {
      fail("{}: holds a run already ({}); add --resume to continue it, or choose another folder",
           name, path.filename().native());
    }
  }
  if (!fs::exists(paths.checkpoint) && (fs::exists(paths.model) || fs::exists(paths.last))) {
    fail("{}: holds a model but no checkpoint to resume; train into a new folder with --init",
         name);
  }
  io::remove_stale_temporaries(paths.folder);
}

bool RunLock::is_held() const {
  struct stat held{};
  struct stat there{};
  return fstat(fileno(file_.get()), &held) == 0 && stat(path_.c_str(), &there) == 0 &&
         held.st_ino == there.st_ino;
}

void RunLock::expect_held() const {
  if (!is_held()) {
    fail(
        "{}: it or its .lock was moved or removed, so this job stops; --resume goes on wherever "
        "the checkpoint is now",
        path_.parent_path().native());
  }
}

}  // namespace dtunet::train
