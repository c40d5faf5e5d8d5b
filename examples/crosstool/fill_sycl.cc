#include <cstdio>
#include <sycl/queue.hpp>
#include <sycl/usm.hpp>

int main() {
  sycl::queue queue;
  int *target = sycl::malloc_shared<int>(1, queue);
  queue.single_task<class Fill>([=] { *target = 42; }).wait();
  std::printf("%d\n", *target);
  sycl::free(target, queue);
}
