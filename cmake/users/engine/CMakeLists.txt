# For scripts/check-install: a C++ project over the installed engine.
cmake_minimum_required(VERSION 4.4)
project(engine LANGUAGES CXX)

find_package(dtunet REQUIRED)

add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE dtunet::engine)
