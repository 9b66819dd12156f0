dtunet_library(layers dtunet_autograd)
# On its own, so that the linker leaves it out of a library that only infers.
set_source_files_properties(optimizer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
