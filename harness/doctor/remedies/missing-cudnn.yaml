problem: cuDNN cannot be found, or lacks a library that it needs.
advice: >-
  It is not part of the CUDA toolkit. Install the major version in the library's name, for your version of CUDA,
  and add its folder to LD_LIBRARY_PATH.
messages:
  - "libcudnn*: cannot open shared object file"
  - Cannot load cudnn shared library
  - CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED
  - CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE
  - CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING
