// turns SECONDS: `cool` runs in the first half of each second of CLOCK_MONOTONIC, and `hot` in the
// second, so that a simulated meter can follow them. It prints when it began and ended.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile double sink;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((noinline)) void cool(double until) {
  while (now() < until) {
    for (int i = 0; i < 20000; ++i) sink += i;
  }
}

__attribute__((noinline)) void hot(double until) {
  while (now() < until) {
    for (int i = 0; i < 20000; ++i) sink -= i;
  }
}

__attribute__((noinline)) void take_turns(double end) {
  for (long second = (long)now(); now() < end; ++second) {
    cool((double)second + 0.5 < end ? (double)second + 0.5 : end);
    hot((double)second + 1 < end ? (double)second + 1 : end);
  }
}

int main(int count, char** arguments) {
  const double begin = now();
  take_turns(begin + (count > 1 ? strtod(arguments[1], NULL) : 1));
  printf("%f %f\n", begin, now());
  return 0;
}
