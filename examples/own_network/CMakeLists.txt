cmake_minimum_required(VERSION 4.4)
project(own_network LANGUAGES CXX)

find_package(dtunet REQUIRED COMPONENTS engine)

add_executable(own_network own_network.cpp)
target_link_libraries(own_network PRIVATE dtunet::engine)
