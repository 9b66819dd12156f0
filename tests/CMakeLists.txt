find_package(GTest REQUIRED)
include(GoogleTest)

dtunet_folder_sources(sources)
add_executable(dtunet_tests ${sources})
target_link_libraries(dtunet_tests
  PRIVATE dtunet_api dtunet_profile dtunet_vendor GTest::gmock GTest::gtest_main
    nlohmann_json::nlohmann_json)
set_target_properties(dtunet_tests PROPERTIES UNITY_BUILD ${DTUNET_UNITY} UNITY_BUILD_MODE GROUP)
gtest_discover_tests(dtunet_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
set_source_files_properties(support/support.cpp
  PROPERTIES COMPILE_DEFINITIONS DTUNET_FIXTURE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
set_source_files_properties(api/library_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "DTUNET_SHARED=\"$<TARGET_FILE:dtunet_shared>\";DTUNET_HEADER=\"${PROJECT_SOURCE_DIR}/api/dtunet.h\"")
add_dependencies(dtunet_tests dtunet dtunet_shared)

# Compiling the tests takes longer than running them, but for the simulator.
target_precompile_headers(dtunet_tests PRIVATE <gmock/gmock.h>)
target_compile_options(dtunet_tests PRIVATE -O1)
set_source_files_properties(kernels/conv/hopper_simulator.cpp
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

# All that `scripts/sanitize thread` builds.
add_executable(dtunet_thread_tests EXCLUDE_FROM_ALL
  api/threads_test.cpp api/tiny.cpp support/support.cpp support/tube.cpp)
target_link_libraries(dtunet_thread_tests PRIVATE dtunet_static dtunet_options GTest::gtest_main)
