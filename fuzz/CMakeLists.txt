# Every build compiles these, so that they follow the code. Only scripts/fuzz links them.
add_library(dtunet_fuzz_targets OBJECT main.cpp parsers.cpp)
target_link_libraries(dtunet_fuzz_targets PUBLIC dtunet_io nlohmann_json::nlohmann_json)

if(DTUNET_FUZZ)
  # The parsers above io/, without the engine that their libraries would bring along.
  set(parsers models/architecture.cpp models/settings.cpp train/checkpoint.cpp
    train/data/dataset_json.cpp train/history.cpp train/recipe/recipe.cpp train/recipe/recipe_defaults.cpp
    train/recipe/recipe_keys.cpp train/scores.cpp train/recipe/stages.cpp vessel/evaluation/statistics.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(dtunet_fuzz ${parsers})
  target_link_libraries(dtunet_fuzz PRIVATE dtunet_fuzz_targets)
  target_link_options(dtunet_fuzz PRIVATE -fsanitize=fuzzer)

  target_precompile_headers(dtunet_io PRIVATE <algorithm> <filesystem> <map> <fmt/core.h>)
  # These are mostly libraries' templates, which are slow to optimise under the sanitizers.
  set(slow png safetensors text/json_input volume/grid volume/volume_header volume/voxel_format)
  list(TRANSFORM slow REPLACE ".+" "${PROJECT_SOURCE_DIR}/io/\\0.cpp")
  set_source_files_properties(${slow} TARGET_DIRECTORY dtunet_io
    PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
  target_compile_options(dtunet_fuzz PRIVATE -O0)
  target_compile_options(dtunet_fuzz_targets PRIVATE -O0)
endif()
