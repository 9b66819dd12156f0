// nifti_clib gives the layouts, byte swapping and type tables. Its nifti_image is left aside: that
// conversion prints to standard error and drops or rounds the fields that outputs must copy.
#include "io/volume/nifti_header.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include <nifti2_io.h>

#include "io/files/gzip.hpp"
#include "io/volume/volume_names.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

/// In the order of VoxelType.
constexpr std::array kTypeCodes{DT_UINT8,  DT_INT8,  DT_UINT16,  DT_INT16,   DT_UINT32,  DT_INT32,
                                DT_UINT64, DT_INT64, DT_FLOAT32, DT_FLOAT64, DT_FLOAT128};

template <class Raw>
constexpr int kVersion = std::is_same_v<Raw, nifti_2_header> ? 2 : 1;

/// In a .nii file, four bytes after the header say whether extensions follow.
template <class Raw>
constexpr int kFirstVoxel = sizeof(Raw) + 4;

template <class Raw>
NiftiGeometry read_geometry(const Raw& raw) {
  NiftiGeometry geometry;
  geometry.version = kVersion<Raw>;
  for (int i = 0; i < 8; ++i) geometry.pixdim[i] = raw.pixdim[i];
  if (NIFTI_VERSION(raw) == 0) return geometry;  // Analyze keeps other things in the rest.
  geometry.xyzt_units = static_cast<uint8_t>(raw.xyzt_units);
  geometry.qform_code = raw.qform_code;
  geometry.quaternion = {raw.quatern_b, raw.quatern_c, raw.quatern_d};
  geometry.qform_offset = {raw.qoffset_x, raw.qoffset_y, raw.qoffset_z};
  geometry.sform_code = raw.sform_code;
  for (int i = 0; i < 4; ++i) {
    geometry.sform.rows[0][i] = raw.srow_x[i];
    geometry.sform.rows[1][i] = raw.srow_y[i];
    geometry.sform.rows[2][i] = raw.srow_z[i];
  }
  return geometry;
}

template <class Raw>
void write_geometry(const NiftiGeometry& geometry, Raw& raw) {
  for (int i = 0; i < 8; ++i) raw.pixdim[i] = geometry.pixdim[i];
  raw.xyzt_units = geometry.xyzt_units;
  raw.qform_code = geometry.qform_code;
  raw.quatern_b = geometry.quaternion[0];
  raw.quatern_c = geometry.quaternion[1];
  raw.quatern_d = geometry.quaternion[2];
  raw.qoffset_x = geometry.qform_offset[0];
  raw.qoffset_y = geometry.qform_offset[1];
  raw.qoffset_z = geometry.qform_offset[2];
  raw.sform_code = geometry.sform_code;
  for (int i = 0; i < 4; ++i) {
    raw.srow_x[i] = geometry.sform.rows[0][i];
    raw.srow_y[i] = geometry.sform.rows[1][i];
    raw.srow_z[i] = geometry.sform.rows[2][i];
  }
}

template <class Raw>
std::array<int64_t, 3> read_size(const Raw& raw, const std::string& name) {
  const int64_t rank = raw.dim[0];
  if (rank < 1 || rank > 7) fail("{}: is damaged: it claims {} axes; export it again", name, rank);
  std::array<int64_t, 3> size{1, 1, 1};
  for (int axis = 1; axis <= rank; ++axis) {
    const int64_t length = raw.dim[axis];
    if (length < (axis <= 3 ? 1 : 0)) {
      fail("{}: is damaged: axis {} has length {}; export it again", name, axis, length);
    }
    if (axis <= 3) {
      size[axis - 1] = length;
    } else if (length > 1 && axis == 4) {
      fail("{}: is a time series of {} volumes; save one as its own file, as fslroi does", name,
           length);
    } else if (length > 1) {
      fail("{}: holds a vector of {} values in each voxel; save one component as its own file",
           name, length);
    }
  }
  return size;
}

VoxelType scalar_type(int datatype, const std::string& name) {
  if (const auto* code = std::ranges::find(kTypeCodes, datatype); code != kTypeCodes.end()) {
    return static_cast<VoxelType>(code - kTypeCodes.begin());
  }
  int bytes = 0;
  int swap_size = 0;
  nifti_datatype_sizes(datatype, &bytes, &swap_size);
  if (bytes == 0) fail("{}: has the unknown voxel type {}; export it again", name, datatype);
  // Colours are not swapped at all, and complex numbers in halves.
  fail("{}: holds {} ({}) voxels; export one real value a voxel", name,
       swap_size == 0 ? "colour" : "complex", nifti_datatype_string(datatype));
}

/// Nothing if the bytes are of another version or format.
template <class Raw>
std::optional<VolumeHeader> parse(std::span<const std::byte> bytes, bool is_pair,
                                  const std::string& name) {
  if (bytes.size() < sizeof(uint32_t)) return std::nullopt;
  const auto length = load<uint32_t>(bytes.data());
  VolumeHeader header;
  header.format.big_endian = __builtin_bswap32(length) == sizeof(Raw);
  if (length != sizeof(Raw) && !header.format.big_endian) return std::nullopt;
  if (bytes.size() < sizeof(Raw)) fail("{}: is cut short within its header; copy it again", name);
  auto raw = load<Raw>(bytes.data());
  if (header.format.big_endian) swap_nifti_header(&raw, kVersion<Raw>);
  if (NIFTI_VERSION(raw) != kVersion<Raw> && !is_pair) return std::nullopt;

  header.grid.size = read_size(raw, name);
  header.stored = read_geometry(raw);
  header.is_oriented = is_oriented(header.stored);
  header.format.type = scalar_type(raw.datatype, name);
  if (std::isfinite(raw.scl_slope) && raw.scl_slope != 0) {
    header.format.slope = raw.scl_slope;
    header.format.intercept = std::isfinite(raw.scl_inter) ? raw.scl_inter : 0;
  }

  // Some writers leave the offset of a .nii file at 0.
  const double begin = !is_pair && raw.vox_offset == 0 ? kFirstVoxel<Raw> : raw.vox_offset;
  if (!(begin >= (is_pair ? 0 : sizeof(Raw)) && begin < kMostBytes)) {
    fail("{}: is damaged: its voxels cannot start at byte {}; export it again", name, begin);
  }
  header.decoded_skip = static_cast<int64_t>(begin);
  return header;
}

template <class Raw>
Bytes encode(const std::array<int64_t, 3>& size, const VoxelFormat& format,
             const NiftiGeometry& geometry) {
  Raw raw{};
  raw.sizeof_hdr = sizeof raw;
  std::memcpy(raw.magic, kVersion<Raw> == 1 ? "n+1\0\0\0\0\0" : "n+2\0\r\n\032\n",
              sizeof raw.magic);
  raw.dim[0] = 3;
  for (int axis = 1; axis < 8; ++axis) raw.dim[axis] = axis <= 3 ? size[axis - 1] : 1;
  raw.datatype = kTypeCodes.at(static_cast<size_t>(format.type));
  raw.bitpix = 8 * bytes_per_voxel(format.type);
  raw.vox_offset = kFirstVoxel<Raw>;
  raw.scl_slope = format.slope;
  raw.scl_inter = format.intercept;
  write_geometry(geometry, raw);

  Bytes bytes(kFirstVoxel<Raw>);
  std::memcpy(bytes.data(), &raw, sizeof raw);
  return bytes;
}

}  // namespace

VolumeHeader read_nifti_header(const std::filesystem::path& path) {
  const NiftiFiles files = nifti_files(path);
  const bool is_pair = files.header != files.voxels;
  const std::string& name = files.header.native();
  const MappedFile voxels(files.voxels);
  const Bytes start = read_start(files.header, sizeof(nifti_2_header));
  std::optional<VolumeHeader> header = parse<nifti_1_header>(start, is_pair, name);
  if (!header) header = parse<nifti_2_header>(start, is_pair, name);
  if (!header) {
    fail("{}: is not a NIfTI file, or is damaged at its start; export it as .nii.gz, .nrrd or .mha",
         name);
  }
  header->grid = grid_of(header->stored, header->grid.size, path, header->warnings);
  header->unclear_size = unclear_size(header->stored, header->grid);
  header->data_files = {files.voxels};
  // A bare .img file may begin with any two bytes, gzip's among them.
  const bool is_bare = is_pair && !is_gzip_name(files.voxels);
  if (!is_bare && is_gzip(voxels.bytes())) header->encoding = Encoding::gzip;
  return *header;
}

Bytes encode_nifti_header(const std::array<int64_t, 3>& size, const VoxelFormat& format,
                          const NiftiGeometry& geometry) {
  return geometry.version == 1 ? encode<nifti_1_header>(size, format, geometry)
                               : encode<nifti_2_header>(size, format, geometry);
}

}  // namespace dtunet::io
