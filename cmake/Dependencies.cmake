# Libraries. scripts/build installs them. Sets DTUNET_HAS_ONEDNN, _MPI and _NCCL.

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

# Of these, only headers are used.
find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp REQUIRED)
find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb REQUIRED)
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions.hpp REQUIRED)

# Debian's CMake packages for these are missing, broken or want OpenCL headers.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(ONEDNN_LIBRARY dnnl)

set(DTUNET_HAS_ONEDNN OFF)
if(DTUNET_ONEDNN AND ONEDNN_LIBRARY)
  set(DTUNET_HAS_ONEDNN ON)
else()
  message(STATUS "dtunet: building without oneDNN, CPU convolutions will be slow")
endif()
target_compile_definitions(dtunet_options
  INTERFACE DTUNET_HAS_ONEDNN=$<BOOL:${DTUNET_HAS_ONEDNN}>)
target_link_libraries(dtunet_options INTERFACE fmt::fmt OpenMP::OpenMP_CXX)

set(DTUNET_HAS_MPI OFF)
set(DTUNET_HAS_NCCL OFF)
if(NOT DTUNET_PROGRAM)
  return()
endif()

# The rest serves the command line and training, which the libraries lack.
find_package(CLI11 REQUIRED)
if(DTUNET_MPI)
  set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Use MPI's C interface alone")
  find_package(MPI QUIET COMPONENTS CXX)
  set(DTUNET_HAS_MPI ${MPI_FOUND})
endif()
if(NOT DTUNET_HAS_MPI)
  message(STATUS "dtunet: building without MPI, training will run in one process")
elseif(DTUNET_HAS_CUDA)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(NCCL_INCLUDE_DIR)
    set(DTUNET_HAS_NCCL ON)
  else()
    message(STATUS "dtunet: building without NCCL, training will use one GPU")
  endif()
endif()
