/* Older releases of clang include this in every CUDA file, and CUDA 13 has removed it. */
