#pragma once

#include <stdint.h>

typedef struct {
  int64_t read;
  int64_t written;
} io_bytes;

/// What the children that this process has reaped, and its threads that have ended, read and wrote.
__attribute__((visibility("hidden"))) io_bytes reaped_io(void);
