dtunet_library(kernels dtunet_tensor)
if(DTUNET_HAS_ONEDNN)
  target_link_libraries(dtunet_kernels PRIVATE ${ONEDNN_LIBRARY})
endif()
if(DTUNET_HAS_CUDA)
  target_include_directories(dtunet_kernels SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_link_libraries(dtunet_kernels PRIVATE ${CMAKE_DL_LIBS})
  # Where dlopen looks for cuBLAS, NCCL and cuDNN. Unlike CMake's own run path, a link option
  # outlasts installation.
  cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)
  target_link_options(dtunet_kernels
    INTERFACE LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR} LINKER:-rpath,${cudnn_folder})
endif()
if(DTUNET_HAS_NCCL)
  target_include_directories(dtunet_kernels SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
endif()
