#include "io/files/foreign_formats.hpp"

#include "io/text/text.hpp"

namespace dtunet::io {
namespace {

struct Foreign {
  std::string_view endings;  // each between blanks
  std::string_view name;
  std::string_view way_out;
};

constexpr Foreign kForeign[] = {
    {" .vtk ", "a legacy VTK file",
     "save its lines as .vtp or its voxels as .nrrd, with 3D Slicer or ParaView"},
    {" .vtu .vtm ", "a VTK mesh", "save its lines as poly data, .vtp"},
    {" .stl .ply .obj ", "a surface", "save it as a mask on the scan's grid, with 3D Slicer"},
    {" .vti .mgz .mgh .mnc .tif .tiff ", "a volume in another format",
     "save it as .nii.gz or .nrrd, with 3D Slicer"}};

}  // namespace

void refuse_foreign_format(const std::filesystem::path& path) {
  const std::string ending = ' ' + lower_case(path.extension().native()) + ' ';
  for (const auto& [endings, name, way_out] : kForeign) {
    if (endings.find(ending) != std::string_view::npos)
      fail("{}: is {}, which is not read; {}", path.native(), name, way_out);
  }
}

}  // namespace dtunet::io
