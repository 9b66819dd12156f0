find_package(BZip2 REQUIRED)
find_package(ZLIB REQUIRED)

dtunet_library(io dtunet_tensor)
target_include_directories(dtunet_io SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR} ${STB_INCLUDE_DIR}
  ${NANOFLANN_INCLUDE_DIR} ${BOOST_MATH_INCLUDE_DIR})
target_link_libraries(dtunet_io PRIVATE BZip2::BZip2
  ${NIFTI_LIBRARY} ${DEFLATE_LIBRARY} ZLIB::ZLIB Eigen3::Eigen nlohmann_json::nlohmann_json
  pugixml::pugixml)
# Debian's Boost would derive its hashes from std::unary_function, which C++17 removed.
target_compile_definitions(dtunet_io PRIVATE BOOST_NO_CXX98_FUNCTION_BASE)
# On its own, so that the linker leaves signal handlers out of the libraries.
set_source_files_properties(files/interrupts.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
