dtunet_library(api dtunet_vessel)

# So that a project that builds dtunet inside its own includes <dtunet/dtunet.h>, as if installed.
set(include_folder ${PROJECT_BINARY_DIR}/include)
foreach(header dtunet.h dtunet.hpp)
  configure_file(${header} ${include_folder}/dtunet/${header} COPYONLY)
endforeach()

# Of the folders below, the linker takes only what the API reaches.
add_library(dtunet_shared SHARED $<TARGET_OBJECTS:dtunet_api>)
add_dependencies(dtunet_shared dtunet_api)
target_link_libraries(dtunet_shared PRIVATE dtunet_vessel)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# nodelete: OpenMP's threads, and the handles that CUDA's libraries keep, outlive a dlclose.
target_link_options(dtunet_shared PRIVATE
  LINKER:--version-script=${exports},--no-undefined,--as-needed,--gc-sections,-z,nodelete)
set_target_properties(dtunet_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})

# One archive of all those folders, which needs whatever other libraries they link.
add_library(dtunet_static STATIC)
get_target_property(libraries dtunet_options INTERFACE_LINK_LIBRARIES)
foreach(folder api vessel models layers autograd kernels io tensor)
  target_sources(dtunet_static PRIVATE $<TARGET_OBJECTS:dtunet_${folder}>)
  add_dependencies(dtunet_static dtunet_${folder})
  get_target_property(linked dtunet_${folder} LINK_LIBRARIES)
  list(APPEND libraries ${linked})
endforeach()
list(FILTER libraries EXCLUDE REGEX "^(dtunet_|Eigen3::|nlohmann_json::)")
list(REMOVE_DUPLICATES libraries)
find_package(BZip2 REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(dtunet_static PRIVATE ${libraries})
target_link_options(dtunet_static INTERFACE ${DTUNET_RUN_PATH})

foreach(library dtunet_shared dtunet_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME dtunet LINKER_LANGUAGE CXX)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${include_folder}>)
endforeach()
