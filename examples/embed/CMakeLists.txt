# A project of its own, against an installed dtunet:
#   cmake -S examples/embed -B build-embed -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-embed
cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES C)

set(LIBRARY dtunet CACHE STRING "dtunet for the shared library, or static")
find_package(dtunet 0.3 REQUIRED COMPONENTS ${LIBRARY})

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE dtunet::${LIBRARY})
