# What makes the build of `scripts/sanitize address` short. It is a CMAKE_PROJECT_INCLUDE.

function(dtunet_shorten_sanitized_build)
  # Optimising instrumented code takes longer than running it, but for the arithmetic.
  foreach(target dtunet dtunet_tests)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
  target_compile_options(dtunet_kernels PRIVATE -O1)

  set(headers <algorithm> <cmath> <filesystem> <functional> <map> <memory> <optional> <set> <span>
              <vector> <fmt/format.h>)
  foreach(folder io kernels autograd models vessel api train cases tests)
    target_precompile_headers(dtunet_${folder} PRIVATE ${headers})
  endforeach()
endfunction()

cmake_language(DEFER CALL dtunet_shorten_sanitized_build)
