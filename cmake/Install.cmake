# What `cmake --install` writes. Its files find each other by relative paths, so it may be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(include_folder ${CMAKE_INSTALL_INCLUDEDIR}/dtunet)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dtunet)
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH include_from_lib
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

if(DTUNET_PROGRAM)
  install(TARGETS dtunet)
endif()
install(TARGETS dtunet_shared dtunet_static)
install(FILES api/dtunet.h api/dtunet.hpp models/nn.hpp DESTINATION ${include_folder})
install(DIRECTORY tensor io kernels autograd layers models DESTINATION ${include_folder}
  FILES_MATCHING PATTERN *.hpp PATTERN *.cuh PATTERN nn.hpp EXCLUDE PATTERN pretrained EXCLUDE PATTERN onednn EXCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# What a user of the static library links after it: packaged libraries, then the compiler's.
set(packaged_libraries nifti2 deflate z bz2 pugixml fmt)
if(DTUNET_HAS_ONEDNN)
  list(APPEND packaged_libraries dnnl)
endif()
if(DTUNET_HAS_CUDA)
  list(APPEND packaged_libraries cudart_static)
endif()
set(runtime_libraries ${OpenMP_CXX_LIB_NAMES} stdc++ m dl rt)

get_target_property(so_version dtunet_shared SOVERSION)
configure_package_config_file(cmake/dtunetConfig.cmake.in dtunetConfig.cmake
  INSTALL_DESTINATION ${config_folder})
write_basic_package_version_file(dtunetConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dtunetConfig.cmake
  ${PROJECT_BINARY_DIR}/dtunetConfigVersion.cmake DESTINATION ${config_folder})

list(JOIN packaged_libraries " -l" packaged_flags)
list(JOIN runtime_libraries " -l" runtime_flags)
set(private_flags "-l${packaged_flags} -l${runtime_flags}")
if(DTUNET_HAS_CUDA)
  list(JOIN DTUNET_RUN_PATH " " run_path)
  string(REPLACE "LINKER:" "-Wl," run_path "${run_path}")
  string(PREPEND private_flags "-L${CUDAToolkit_LIBRARY_DIR} ${run_path} ")
endif()
configure_file(cmake/dtunet.pc.in dtunet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dtunet.pc DESTINATION ${pkgconfig_folder})
