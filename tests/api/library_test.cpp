// What libdtunet.so shows to the linker, and what it holds.

#include <cstdlib>
#include <fstream>
#include <set>

#include <gtest/gtest.h>

#include "tests/support/support.hpp"

namespace dtunet::test {
namespace {

std::set<std::string> lines_from(const std::string& command) {
  const TempFolder folder;
  EXPECT_EQ(std::system((command + " >'" + (folder / "out").string() + "'").c_str()), 0);
  std::ifstream file(folder / "out");
  std::set<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.insert(line);
  return lines;
}

TEST(SharedLibrary, ExportsExactlyWhatItsHeaderDeclares) {
  const auto declared =
      lines_from(R"(sed -nE 's/^DTUNET_API .*(dtunet_\w+)\(.*/\1/p' ')" DTUNET_HEADER "'");
  ASSERT_TRUE(declared.contains("dtunet_extract"));
  EXPECT_EQ(lines_from("nm -D --defined-only '" DTUNET_SHARED "' | cut -d ' ' -f 3"), declared);
}

TEST(SharedLibrary, HoldsNoTrainingCodeAndNeitherPrintsNorExits) {
  std::string symbols;
  for (const std::string& line : lines_from("nm -C '" DTUNET_SHARED "'")) symbols += line + "\n";
  ASSERT_NE(symbols.find("dtunet::vessel::Extractor"), std::string::npos);
  for (const char* name : {"dtunet::train::", "dtunet::bench::", "dtunet::cli::", "Adam", " MPI_",
                           "DeferredInterrupts", " std::cout", " std::cerr", "U exit"}) {
    EXPECT_EQ(symbols.find(name), std::string::npos) << name;
  }
}

}  // namespace
}  // namespace dtunet::test
