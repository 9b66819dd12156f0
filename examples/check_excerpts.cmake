# Fails unless every C++ block of the tutorial stands in one of its programs, indentation aside.
cmake_minimum_required(VERSION 4.4)

file(GLOB steps ${CMAKE_CURRENT_LIST_DIR}/[0-9]_* ${CMAKE_CURRENT_LIST_DIR}/own_network/*.cpp)
foreach(step IN LISTS steps)
  file(READ ${step} text)
  string(APPEND programs "${text}")
endforeach()
string(REGEX REPLACE "\n +" "\n" programs "${programs}")

file(READ ${CMAKE_CURRENT_LIST_DIR}/../docs/tutorial.md page)
string(REGEX REPLACE "\n +" "\n" page "${page}")
while(page MATCHES "```cpp\n([^`]*)```(.*)")
  set(page "${CMAKE_MATCH_2}")
  string(FIND "${programs}" "${CMAKE_MATCH_1}" found)
  if(found EQUAL -1)
    message(SEND_ERROR "docs/tutorial.md quotes what no program says:\n${CMAKE_MATCH_1}")
  endif()
endwhile()
