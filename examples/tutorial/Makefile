# The same flags go to every file, as in many projects. nvcc rejects two of them.
FLAGS = -O2 -fPIC -std=gnu++17 -MMD

app: main.o scale.o
	nvcc $^ -o $@

main.o: main.cpp
	g++ $(FLAGS) -c $< -o $@

scale.o: scale.cu
	nvcc $(FLAGS) -c $< -o $@

clean:
	@rm -f app *.o *.d

.PHONY: clean
-include *.d
