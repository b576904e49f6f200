#include "reaped.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int64_t number_after(const char* text, const char* key) {
  const char* found = strstr(text, key);
  return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

/// Returns how many bytes this itself has read.
static int64_t add_io(const char* path, io_bytes* sum) {
  char text[512] = "";
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  sum->read += number_after(text, "rchar:");
  sum->written += number_after(text, "wchar:");
  return length > 0 ? length : 0;
}

static io_bytes io_of_other_threads(void) {
  io_bytes sum = {0, 0};
  DIR* threads = opendir("/proc/self/task");
  if (!threads) return sum;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
  for (const struct dirent* entry = NULL; (entry = readdir(threads));) {
    const long thread = strtol(entry->d_name, NULL, 10);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%ld/io", thread);
    if (thread > 0 && thread != syscall(SYS_gettid)) add_io(path, &sum);
  }
  closedir(threads);
  return sum;
}

// The process's figures hold its children's, and its threads' figures do not. One of those threads
// relays the tasks' output, so the difference is taken at a moment when they hold still.
io_bytes reaped_io(void) {
  io_bytes reaped = {0, 0};
  io_bytes before = io_of_other_threads();
  for (int attempt = 0; attempt < 100; ++attempt) {
    io_bytes own = {0, 0};
    io_bytes all = {0, 0};
    const int64_t just_read = add_io("/proc/thread-self/io", &own);
    add_io("/proc/self/io", &all);
    const io_bytes others = io_of_other_threads();
    reaped.read = all.read - others.read - own.read - just_read;
    reaped.written = all.written - others.written - own.written;
    if (others.read == before.read && others.written == before.written) break;
    before = others;
  }
  return reaped;
}
