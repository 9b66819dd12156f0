dtunet_folder_sources(sources)
add_executable(dtunet ${sources})
target_link_libraries(dtunet PRIVATE dtunet_profile CLI11::CLI11 nlohmann_json::nlohmann_json)

# CLI11 is slow to compile, and nothing here is hot.
set_target_properties(dtunet PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(dtunet PRIVATE -O1)
