# Run as: make CXX=shim-c++
# Nothing here names nvcc, its way to spell flags, or the CUDA runtime.
CXXFLAGS = -O2 -Wall -fPIC -std=gnu++17 -DSHAPE=4,8 -MMD

sum: main.o sum.o
	$(CXX) $^ -o $@

%.o: %.cu
	$(CXX) $(CXXFLAGS) -c $< -o $@

clean:
	rm -f sum *.o *.d

.PHONY: clean
-include *.d
