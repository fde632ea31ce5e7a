// GCC's OpenMP offloading: its runtime is recursive, calls through pointers, and shuffles throughout.
#include <omp.h>
#include <stdio.h>

#define COUNT 300

int main(void) {
  int squares[COUNT], total = 0, wrong = 0;
#pragma omp target teams distribute parallel for simd num_teams(2) map(from : squares) reduction(+ : total)
  for (int i = 0; i < COUNT; i++) {
    squares[i] = i * i;
    total += omp_is_initial_device() ? 0 : i;
  }
  for (int i = 0; i < COUNT; i++) wrong += squares[i] != i * i;
  printf("%d wrong, total on the GPU %d\n", wrong, total);
}
