# For scripts/check-install: a project that fetches dtunet from REPOSITORY, and stays as it was.
cmake_minimum_required(VERSION 4.4)
project(parent LANGUAGES C CXX)

function(read_settings result)
  set(${result} "$CACHE{CMAKE_BUILD_TYPE}|$CACHE{CMAKE_CXX_FLAGS}|${CMAKE_CXX_STANDARD}"
      "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}|${CMAKE_EXPORT_COMPILE_COMMANDS}|${CPACK_GENERATOR}"
      PARENT_SCOPE)
endfunction()

# Neither is wanted without the program.
set(CMAKE_DISABLE_FIND_PACKAGE_CLI11 ON)
set(CMAKE_DISABLE_FIND_PACKAGE_GTest ON)

read_settings(before)
include(FetchContent)
FetchContent_Declare(dtunet GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(dtunet)
read_settings(after)

if(NOT before STREQUAL after)
  message(FATAL_ERROR "dtunet changed the parent's settings from ${before} to ${after}")
endif()
if(TARGET dtunet OR TARGET dtunet_train OR TARGET dtunet_tests OR TARGET MPI::MPI_CXX)
  message(FATAL_ERROR "dtunet brought its program, training, tests or MPI into the parent")
endif()

foreach(library dtunet static)
  add_executable(embed_${library} ${dtunet_SOURCE_DIR}/examples/embed/embed.c)
  target_link_libraries(embed_${library} PRIVATE dtunet::${library})
endforeach()
add_executable(engine ../engine/engine.cpp)
target_link_libraries(engine PRIVATE dtunet::engine)
