problem: The cuDNN library that is loaded differs from the header that the program is compiled with.
advice: >-
  The library needs the header's major version, and the same or a higher minor one. There are usually two
  installed (see ldconfig -p and LD_LIBRARY_PATH): remove the stray one or put the right one first, or rebuild
  against the one that is loaded.
messages:
  - cuDNN*differs from its header
  - Loaded runtime CuDNN library*but source was compiled with
  - compiled with CUDNN*but CUDNN version in your machine is
  - cuDNN version incompatibility
  - cuDNN version mismatch
  - cuDNN compiled*and runtime*versions mismatch
  - CUDNN_STATUS_VERSION_MISMATCH
  - CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH
  - CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART
