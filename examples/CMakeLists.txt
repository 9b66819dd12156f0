# The programs of docs/tutorial.md. Each checks what it shows, so each is a test too.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB steps CONFIGURE_DEPENDS [0-9]_*.cpp [0-9]_*.cu)
if(NOT DTUNET_HAS_CUDA)
  set_source_files_properties(${steps} PROPERTIES LANGUAGE CXX)
endif()

foreach(source IN LISTS steps)
  get_filename_component(step ${source} NAME_WE)
  add_executable(${step} ${source})
  target_link_libraries(${step} PRIVATE dtunet_autograd)
  add_test(NAME Tutorial.${step} COMMAND ${step})
endforeach()

add_executable(own_network own_network/own_network.cpp)
target_link_libraries(own_network PRIVATE dtunet::engine)
add_test(NAME Tutorial.own_network COMMAND own_network)

add_test(NAME Tutorial.QuotesThePrograms
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_excerpts.cmake)
