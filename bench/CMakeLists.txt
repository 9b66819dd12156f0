add_subdirectory(cases)
add_subdirectory(profile)

if(DTUNET_TESTS)
  find_package(benchmark REQUIRED)
  add_subdirectory(vendor)
  add_executable(dtunet_bench benchmarks.cpp)
  target_link_libraries(dtunet_bench PRIVATE dtunet_vendor benchmark::benchmark)
endif()
