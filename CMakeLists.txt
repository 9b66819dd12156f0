cmake_minimum_required(VERSION 3.22)
project(dtunet VERSION 0.2.0 LANGUAGES CXX
  DESCRIPTION "Vessel lumens and centerlines from brain angiograms")

include(CMakeDependentOption)
option(DTUNET_CUDA "Use CUDA where the toolkit and cuDNN 9 are found" ON)
option(DTUNET_ONEDNN "Use oneDNN where it is found" ON)
option(DTUNET_MPI "Use MPI, and NCCL between GPUs, where they are found" ON)
option(DTUNET_PROGRAM "Build the command line, and with it training" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(DTUNET_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL}
  DTUNET_PROGRAM OFF)
option(DTUNET_INSTALL "Take part in cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(DTUNET_PYTHON "Build the Python package's module; pip sets this" OFF)
option(DTUNET_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Compilers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Folder.cmake)

# Each folder may include only those before it.
add_subdirectory(tensor)
add_subdirectory(io)
add_subdirectory(kernels)
add_subdirectory(autograd)
add_subdirectory(layers)
add_subdirectory(models)
add_subdirectory(vessel)
add_subdirectory(api)
include(cmake/Public.cmake)

if(DTUNET_PROGRAM)
  add_subdirectory(train)
  include(cmake/Ranks.cmake)
  add_subdirectory(bench)
  add_subdirectory(cli)
endif()

if(DTUNET_PYTHON)
  add_subdirectory(python)
endif()

if(DTUNET_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

if(DTUNET_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
  endif()
endif()
