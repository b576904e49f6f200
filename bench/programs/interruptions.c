// interruptions SECONDS: watches the clock, and prints the part of its time that went into short
// interruptions, such as the kernel's for taking a sample.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char** arguments) {
  volatile char deep_stack[32 << 10];  // so that each sample copies as much as it may
  for (size_t i = 0; i < sizeof deep_stack; ++i) deep_stack[i] = 0;
  const double seconds = count > 1 ? strtod(arguments[1], NULL) : 1;
  double lost = 0;
  const double end = now() + seconds;
  for (double last = now(); last < end;) {
    const double gap = now() - last;
    // A longer one is another process's turn, whose CPU time is counted apart.
    if (gap > 1e-6 && gap < 200e-6) lost += gap;
    last += gap;
  }
  printf("%f\n", lost / seconds);
  return 0;
}
