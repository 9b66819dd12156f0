# `cpack` makes a Debian package and a tarball of what Install.cmake lists.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The dtunet maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The program with its models, the C library, and the engine's C++ headers.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Programs that dtunet runs to read DICOM.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "dcm2niix, libgdcm-tools")
# Only the static library and the engine need these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libbz2-dev, libdeflate-dev, libdnnl-dev, libfmt-dev, libnifti2-dev, libpugixml-dev, zlib1g-dev")

include(CPack)
