# Languages and flags. Sets DTUNET_HAS_CUDA and DTUNET_RUN_PATH.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(DTUNET_CCACHE ccache)
  foreach(language CXX CUDA)
    if(DTUNET_CCACHE AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
      set(CMAKE_${language}_COMPILER_LAUNCHER ${DTUNET_CCACHE})
    endif()
  endforeach()
else()
  # The build type is the parent's. Where it has none, unoptimised kernels would be of no use.
  add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "dtunet needs GCC 16 or later; name it in CXX")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# One set of objects serves the program and the libraries, which export only the C API.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(DTUNET_HAS_CUDA OFF)
if(DTUNET_CUDA)
  find_package(CUDAToolkit 12.5 QUIET)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDNN_INCLUDE_DIR}/../lib)
  if(CUDAToolkit_FOUND AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
    set(DTUNET_HAS_CUDA ON)
    # Where dlopen looks for cuBLAS, NCCL and cuDNN. Unlike CMake's own run path, a link option
    # outlasts installation.
    cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)
    set(DTUNET_RUN_PATH LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR} LINKER:-rpath,${cudnn_folder})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
    # nvcc's newest. The headers that .cu files include keep to it too.
    set(CMAKE_CUDA_STANDARD 20)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      # wgmma exists only in sm_90a. Newer GPUs compile the sm_80 PTX.
      set(CMAKE_CUDA_ARCHITECTURES 80 90a-real)
    endif()
    set(cuda_flags
        --expt-relaxed-constexpr -lineinfo
        -DFMT_USE_CONSTEXPR=1)  # fmt 9 turns it off for nvcc, and then fails in C++20
    enable_language(CUDA)
  else()
    message(STATUS "dtunet: CUDA 12.5+ with cuDNN 9 not found, building for the CPU alone")
  endif()
endif()

# Without errno and traps the compiler may vectorise sqrt and comparisons. Results stay IEEE.
set(host_flags -Wall -Wextra -Wshadow -Wno-psabi -fopenmp -fno-math-errno -fno-trapping-math)

# Not -march=native: the programs may be carried to another machine. Convolutions choose their
# instruction set at run time.
include(CheckCXXSourceRuns)
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }" DTUNET_AVX2)
if(DTUNET_AVX2)
  list(APPEND host_flags -march=x86-64-v3)
endif()

if(DTUNET_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND cuda_flags --Werror=all-warnings)
endif()

list(JOIN host_flags "," host_flags_for_nvcc)
add_library(dtunet_options INTERFACE)
target_include_directories(dtunet_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(dtunet_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags};-Xcompiler=${host_flags_for_nvcc}>")
target_compile_definitions(dtunet_options INTERFACE DTUNET_HAS_CUDA=$<BOOL:${DTUNET_HAS_CUDA}>)
