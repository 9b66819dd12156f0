# The extension module of the Python package. It holds the static library.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

dtunet_folder_sources(sources)
nanobind_add_module(dtunet_python NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(dtunet_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(dtunet_python PRIVATE dtunet::static dtunet_options)
target_link_options(dtunet_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS dtunet_python DESTINATION dtunet COMPONENT python)
