/* clang includes this in every CUDA file, and a toolkit may lack it. */
