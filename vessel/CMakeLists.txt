dtunet_library(vessel dtunet_models)
target_include_directories(dtunet_vessel SYSTEM PRIVATE
  ${NANOFLANN_INCLUDE_DIR} ${BOOST_MATH_INCLUDE_DIR})
target_link_libraries(dtunet_vessel PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json
  pugixml::pugixml)
dtunet_embed(report/report.cpp report/page)
