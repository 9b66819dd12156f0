# The targets that a parent project links, under the names that find_package(dtunet) gives them.

add_library(dtunet_engine INTERFACE)
target_link_libraries(dtunet_engine INTERFACE dtunet_static fmt::fmt)
target_include_directories(dtunet_engine INTERFACE ${PROJECT_SOURCE_DIR})
configure_file(models/nn.hpp include/dtunet/nn.hpp COPYONLY)

# What the engine's headers need. dtunet_options would also force our warnings on the user.
get_target_property(engine_definitions dtunet_options INTERFACE_COMPILE_DEFINITIONS)
set(engine_options
    "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;-Xcompiler=-fopenmp;--expt-relaxed-constexpr;-DFMT_USE_CONSTEXPR=1>")
target_compile_definitions(dtunet_engine INTERFACE ${engine_definitions})
target_compile_options(dtunet_engine INTERFACE "${engine_options}")
target_compile_features(dtunet_engine INTERFACE cxx_std_20)

add_library(dtunet::dtunet ALIAS dtunet_shared)
add_library(dtunet::static ALIAS dtunet_static)
add_library(dtunet::engine ALIAS dtunet_engine)
