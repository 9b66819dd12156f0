#pragma once

#include <cstdlib>
#include <fstream>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include "io/files/output_files.hpp"
#include "io/volume/volume.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tube.hpp"

namespace dtunet::test {

struct Outcome {
  int status;
  std::string out;
  std::string err;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// A folder with the scan of a tube, in which the program runs as a user calls it.
class Program : public testing::Test {
 protected:
  void SetUp() override { save("scan.nii.gz", tube.image, tube.grid); }

  static std::filesystem::path program() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "dtunet";
  }

  /// Runs in the test's folder. `before` is shell code, such as a ulimit.
  Outcome dtunet(const std::string& arguments, const std::string& before = "") const {
    const std::string line =
        fmt::format("cd '{}' && ({} '{}' {}) >.out 2>.err", folder.path().string(), before,
                    program().string(), arguments);
    const int status = std::system(line.c_str());
    return {WEXITSTATUS(status), text_of(".out"), text_of(".err")};
  }

  void save(const std::string& name, const Tensor& voxels, const io::Grid& grid) const {
    io::OutputFiles files;
    files.add(folder / name, io::encode_volume(name, voxels, io::make_volume(voxels, grid)));
    files.commit();
  }

  std::string text_of(const std::string& name) const {
    std::ifstream file(folder / name);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::set<std::string> files_in(const std::string& name) const {
    std::set<std::string> names;
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator(folder / name, missing))
      names.insert(entry.path().filename());
    return names;
  }

  static void expect_error(const Outcome& outcome, int status, const std::string& cause) {
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
  }

  TempFolder folder;
  Tube tube{{40, 36, 32}, {0.5, 0.5, 0.5}};
};

}  // namespace dtunet::test
