/* Heat spreading along a rod, with its phases marked and its work counted.
 *
 *   cc stencil.c $(pkg-config --cflags --libs jobwatt) -o stencil
 *   jobwatt run -- ./stencil */
#include <jobwatt/jobwatt.h>
#include <stdio.h>

enum { cells = 100000, steps = 2000 };

static double rods[2][cells];

static void sweep(const double* from, double* to) {
  for (int i = 1; i < cells - 1; ++i) to[i] = (from[i - 1] + from[i] + from[i + 1]) / 3;
}

int main(void) {
  const jobwatt_region solve = jobwatt_region_get("solve");
  const jobwatt_region step = jobwatt_region_get("step");
  const jobwatt_counter flops = jobwatt_counter_get("heat:sweep:flops", JOBWATT_INT64);
  const jobwatt_counter peak = jobwatt_counter_get("heat:sweep:peak", JOBWATT_DOUBLE);

  rods[0][cells / 2] = 300;
  jobwatt_begin(solve);
  for (int done = 0; done < steps; ++done) {
    double* next = rods[(done + 1) % 2];
    jobwatt_begin(step);
    sweep(rods[done % 2], next);
    jobwatt_end(step);
    jobwatt_add_i64(flops, INT64_C(3) * (cells - 2));
    jobwatt_set(peak, next[cells / 2]);
  }
  jobwatt_end(solve);
  printf("peak %.3f\n", rods[steps % 2][cells / 2]);
  return 0;
}
