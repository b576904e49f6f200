// ranks STEPS SKEW: in each step every rank computes, the last SKEW times as long, and then all
// reduce. Each prints its rank, its CPU seconds and those in MPI.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile double sink;

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((noinline)) void relax(long rounds) {
  for (long i = 0; i < rounds; ++i) sink += 1;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  MPI_Init(&count, &arguments);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const double load = rank == size - 1 ? strtod(arguments[2], NULL) : 1;
  double computing = 0;
  for (long step = strtol(arguments[1], NULL, 10); step > 0; --step) {
    const double before = cpu_seconds();
    relax((long)(2e6 * load));
    computing += cpu_seconds() - before;
    double sum = 0;
    MPI_Allreduce(&computing, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  printf("%d %f %f\n", rank, cpu_seconds(), cpu_seconds() - computing);
  return 0;
}
