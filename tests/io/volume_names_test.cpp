#include "io/volume/volume_names.hpp"

#include <gmock/gmock.h>

#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

using testing::HasSubstr;

TEST(VolumeNames, StemKeepsCaseAndInnerDots) {
  for (const std::string extension : {".nii", ".nii.gz", ".NII.GZ", ".hdr", ".Img.gz", ".nrrd",
                                      ".Seg.NRRD", ".nhdr", ".mha", ".MHD"}) {
    EXPECT_TRUE(is_volume_name("a.b/Head 1.5T" + extension));
    EXPECT_EQ(volume_stem("a.b/Head 1.5T" + extension), "Head 1.5T");
  }
  for (const char* name : {"x.gz", "x.nii.bak", "x.json", "nii", "x.raw.gz", "x.mha.gz"}) {
    EXPECT_FALSE(is_volume_name(name)) << name;
  }
}

TEST(VolumeNames, ListIsSortedWithOneEntryAPair) {
  const test::TempFolder folder;
  for (const char* name : {"c.nii", "a.NII.GZ", "b.hdr", "b.img.gz", "._c.nii", ".d.nii", "c.json",
                           "e.nii/f.nii", "lone.img"}) {
    test::write_file(folder / name, "x");
  }
  EXPECT_EQ(list_volumes(folder.path()), (std::vector{folder / "a.NII.GZ", folder / "b.hdr",
                                                      folder / "c.nii", folder / "lone.img"}));
}

TEST(VolumeNames, ListPrefersNiftiAndLeavesOutDataFiles) {
  const test::TempFolder folder;
  for (const char* name : {"a.mha", "a.nii.gz", "b.nrrd", "c.img", "d.raw"}) {
    test::write_file(folder / name, "x");
  }
  test::write_file(folder / "c.mhd",
                   "NDims = 1\nDimSize = 1\nElementType = MET_UCHAR\nElementDataFile = ./c.img");
  PassedOver passed_over;
  EXPECT_EQ(list_volumes(folder.path(), passed_over),
            (std::vector{folder / "a.nii.gz", folder / "b.nrrd", folder / "c.mhd"}));
  EXPECT_EQ(passed_over, (PassedOver{{folder / "a.nii.gz", {folder / "a.mha"}}}));
}

TEST(VolumeNames, FolderWithoutVolumesSaysWhy) {
  const test::TempFolder folder;
  const auto refusal = [&] { return test::error_of([&] { list_volumes(folder / "in"); }); };
  EXPECT_THAT(refusal(), HasSubstr("No such file"));
  test::write_file(folder / "in/notes.txt", "x");
  EXPECT_THAT(refusal(), HasSubstr("holds no .nii"));
}

}  // namespace
}  // namespace dtunet::io
