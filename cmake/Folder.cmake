# The sources below the current folder. A .cu file holds code for both devices and is plain C++
# in a build without CUDA. Whatever lies in a cuda/, onednn/ or mpi/ folder needs that library.
function(dtunet_folder_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.cu)
  if(NOT DTUNET_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "(^|/)cuda/")
    set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
  endif()
  if(NOT DTUNET_HAS_ONEDNN)
    list(FILTER sources EXCLUDE REGEX "(^|/)onednn/")
  endif()
  if(NOT DTUNET_HAS_MPI)
    list(FILTER sources EXCLUDE REGEX "(^|/)mpi/")
  endif()
  if(NOT DTUNET_HAS_NCCL)
    list(FILTER sources EXCLUDE REGEX "(^|/)cuda/nccl")
  endif()
  dtunet_group_for_unity(${sources})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Most of a file's compile time goes to the standard library's templates, so up to ten neighbouring
# .cpp files are compiled as one. A folder's private names must therefore differ from each other.
function(dtunet_group_for_unity)
  list(FILTER ARGN INCLUDE REGEX "\\.cpp$")
  list(FILTER ARGN EXCLUDE REGEX "(^|/)(cuda|onednn|mpi)/")
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in_${folder}" folder)
    math(EXPR part "(0${${folder}_count}) / 10")
    math(EXPR ${folder}_count "0${${folder}_count} + 1")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
endfunction()

# Makes the current folder the static library dtunet_NAME, on top of the targets that follow.
function(dtunet_library name)
  dtunet_folder_sources(sources)
  add_library(dtunet_${name} STATIC ${sources})
  target_link_libraries(dtunet_${name} PUBLIC ${ARGN})
  set_target_properties(dtunet_${name} PROPERTIES UNITY_BUILD ${DTUNET_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Lets `source` hold the files of `folder` through io/files/embed.hpp, and rebuilds it when they change.
function(dtunet_embed source folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*)
  set_source_files_properties(${source} PROPERTIES
    COMPILE_DEFINITIONS DTUNET_EMBEDDED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/${folder}"
    OBJECT_DEPENDS "${files}")
endfunction()
