// mpi_job SECONDS [abort|crash]: all ranks communicate and wait; then the last may end badly.

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  // Under Slurm's PMIx, a rank of Open MPI can crash if a message reaches it inside MPI_Init.
  usleep(500000);
  int rank = 0;
  int one = 1;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&one, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("world of %d\n", size);
  fflush(stdout);
  usleep((useconds_t)(strtod(arguments[1], NULL) * 1e6));
  if (count > 2) {
    if (rank != size - 1) pause();
    if (strcmp(arguments[2], "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 42);
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
  }
  // MPICH over TCP may hang in MPI_Finalize unless every rank has gone quiet first.
  MPI_Barrier(MPI_COMM_WORLD);
  usleep(200000);
  return MPI_Finalize();
}
