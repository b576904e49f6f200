// The cost of markers, through the shared library. bench/markers.py runs this with and without
// "jobwatt run", and compares each figure with the clock's in the same run.
#include <ctime>
#include <jobwatt/jobwatt.hpp>

#include <benchmark/benchmark.h>

namespace {

void two_clock_reads(benchmark::State& state) {
  timespec now{};
  for ([[maybe_unused]] auto pass : state) {
    ::clock_gettime(CLOCK_MONOTONIC, &now);
    ::clock_gettime(CLOCK_MONOTONIC, &now);
  }
}

void region_pair(benchmark::State& state) {
  const jobwatt_region region = jobwatt_region_get("pair");
  for ([[maybe_unused]] auto pass : state) {
    jobwatt_begin(region);
    jobwatt_end(region);
  }
}

void scoped_region(benchmark::State& state) {
  JOBWATT_REGION("outer");
  for ([[maybe_unused]] auto pass : state) {
    JOBWATT_REGION("inner");
  }
}

void add_real(benchmark::State& state) {
  const jobwatt_counter counter = jobwatt_counter_get("bench:add:real", JOBWATT_DOUBLE);
  for ([[maybe_unused]] auto pass : state) jobwatt_add(counter, 1.5);
}

void add_integer(benchmark::State& state) {
  const jobwatt_counter counter = jobwatt_counter_get("bench:add:integer", JOBWATT_INT64);
  for ([[maybe_unused]] auto pass : state) jobwatt_add_i64(counter, 3);
}

void poll_worker(benchmark::State& state) {
  const jobwatt::Worker worker;
  for ([[maybe_unused]] auto pass : state) worker.poll();
}

void on_thread_counts(benchmark::internal::Benchmark* benchmark) {
  benchmark->Threads(1)->Threads(2)->Threads(8)->Threads(64)->MinTime(0.1)->Repetitions(5);
}

BENCHMARK(two_clock_reads)->Apply(on_thread_counts);
BENCHMARK(region_pair)->Apply(on_thread_counts);
BENCHMARK(scoped_region)->Apply(on_thread_counts);
BENCHMARK(add_real)->Apply(on_thread_counts);
BENCHMARK(add_integer)->Apply(on_thread_counts);
BENCHMARK(poll_worker)->Apply(on_thread_counts);

}  // namespace

BENCHMARK_MAIN();
