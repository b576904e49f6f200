// Preloaded into an MPI program, it prints each rank's CPU seconds in MPI when the rank ends. It
// wraps the calls in which LAMMPS and ranks.c spend that time.

#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double in_mpi;

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#define TIMED(name, parameters, arguments)    \
  int MPI_##name parameters {                 \
    const double before = cpu_seconds();      \
    const int result = PMPI_##name arguments; \
    in_mpi += cpu_seconds() - before;         \
    return result;                            \
  }

// clang-format off
TIMED(Init, (int* argc, char*** argv), (argc, argv))
TIMED(Barrier, (MPI_Comm comm), (comm))
TIMED(Wait, (MPI_Request* request, MPI_Status* status), (request, status))
TIMED(Bcast, (void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm),
      (buffer, count, datatype, root, comm))
TIMED(Send, (const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm),
      (buf, count, datatype, dest, tag, comm))
TIMED(Irecv, (void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request),
      (buf, count, datatype, source, tag, comm, request))
TIMED(Allreduce, (const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm),
      (sendbuf, recvbuf, count, datatype, op, comm))
TIMED(Sendrecv, (const void* sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void* recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status* status),
      (sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype, source, recvtag,
       comm, status))
// clang-format on

int MPI_Finalize(void) {
  const double before = cpu_seconds();
  const int result = PMPI_Finalize();
  printf("in MPI: %f of %f\n", in_mpi + cpu_seconds() - before, cpu_seconds());
  return result;
}
