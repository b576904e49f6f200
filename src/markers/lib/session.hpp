#pragma once

#include "markers/shm/name_table.hpp"
#include "markers/shm/registration.hpp"
#include "markers/shm/thread_writer.hpp"

// This process's link to the sampler. It is made by the first marker, and again after a fork.

namespace jobwatt::markers::lib {

extern Destination sampler;
extern NameTables names;
extern TickSource tick_source;

/// Null until the thread's first marker. With this model, reaching it takes no call.
extern constinit thread_local ThreadWriter* this_writer __attribute__((tls_model("initial-exec")));

/// Gives this thread a writer. Null if the process is not measured or has too many threads.
[[gnu::cold]] ThreadWriter* enter_thread();

[[gnu::cold]] void report(Problem problem);

/// Makes markers count. False if the process has no room for that.
bool activate();
void deactivate();
bool has_segment();

/// A new segment, or -1 with errno if none could be made. False if no sampler is attached.
bool send_to_attached(int fd);

// After a fork.
void reattach_in_child();
void forget_workers_in_child();

}  // namespace jobwatt::markers::lib
