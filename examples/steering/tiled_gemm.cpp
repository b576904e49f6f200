// A tiled matrix product on a pool of threads, over MPI, whose workers can be parked:
//   mpirun -n 2 --bind-to none jobwatt run --allow-control -- ./tiled_gemm [SECONDS [THREADS]]
//   jobwatt top
//   jobwatt control park all 1
// Each thread needs a CPU of its own, or the others take over the time of those that are parked.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <jobwatt/jobwatt.hpp>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t tile = 64;
constexpr std::size_t tiles = 8;  // along each side
constexpr std::size_t order = tile * tiles;
constexpr double flops_per_task = 2.0 * tile * tile * order;

using Matrix = std::vector<double>;

/// The sum of the elements of one tile of A times B.
double multiply_tile(const Matrix& a, const Matrix& b, std::size_t task) {
  const std::size_t top = task / tiles % tiles * tile;
  const std::size_t left = task % tiles * tile;
  Matrix product(tile * tile);
  for (std::size_t row = 0; row < tile; ++row) {
    for (std::size_t k = 0; k < order; ++k) {
      const double factor = a[(top + row) * order + k];
      for (std::size_t column = 0; column < tile; ++column) {
        product[row * tile + column] += factor * b[k * order + left + column];
      }
    }
  }
  double sum = 0;
  for (const double element : product) sum += element;
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  int granted = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 60;
  const long threads = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 4;

  // Each rank has its own rows of A, and all share B.
  const Matrix a(order * order, 1.0);
  Matrix b(order * order, rank == 0 ? 0.5 : 0);
  MPI_Bcast(b.data(), order * order, MPI_DOUBLE, 0, MPI_COMM_WORLD);

  const jobwatt::Counter<double> flops("gemm:tile:flops");
  std::atomic<std::size_t> next_task = 0;
  std::atomic<bool> stop = false;
  std::atomic<bool> wrong = false;
  std::deque<jobwatt::Worker> workers;
  std::vector<std::thread> pool;
  for (int core = 0; core < threads; ++core) {
    pool.emplace_back([&, &worker = workers.emplace_back(core)] {
      // Tasks are taken from a queue, so a parked worker holds up nobody.
      for (worker.poll(); !stop; worker.poll()) {
        JOBWATT_REGION("tile");
        if (multiply_tile(a, b, next_task++) != flops_per_task / 4) wrong = true;
        flops.add(flops_per_task);
      }
    });
  }
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  stop = true;
  for (jobwatt::Worker& worker : workers) worker.unregister();  // a parked one could not be joined
  for (std::thread& thread : pool) thread.join();

  const double own = static_cast<double>(next_task) * flops_per_task;
  double all = 0;
  MPI_Reduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%.3g GFLOP/s\n", all / seconds / 1e9);
  MPI_Finalize();
  return wrong ? 1 : 0;
}
