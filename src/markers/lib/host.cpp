#include "markers/lib/host.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "markers/shm/mapping.hpp"

namespace jobwatt::markers::lib {
namespace {

/// Growing a file past the limit would raise SIGXFSZ, and kill the job.
bool may_grow_file_to(std::size_t bytes) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= bytes) return true;
  errno = EFBIG;
  return false;
}

bool tells_rank_or_gpus(const char* entry) {
  const std::size_t length = std::strcspn(entry, "=");
  constexpr std::array words{"DEVICE", "ZE_AFFINITY", "RANK",   "PROCID",
                             "RUN_ID", "NUM_TASKS",   "APP_PE", "PALS_APID"};
  return std::ranges::any_of(words, [&](const char* word) {
    return ::memmem(entry, length, word, std::strlen(word)) != nullptr;
  });
}

}  // namespace

TickSource best_tick_source() {
#if defined(__x86_64__)
  // The kernel withdraws the counter from this list when it catches it drifting.
  const int fd = ::open("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                        O_RDONLY | O_CLOEXEC);
  if (fd >= 0) {
    std::array<char, 256> list{' '};
    const bool steady =
        ::read(fd, &list[1], list.size() - 2) > 0 && std::strstr(list.data(), " tsc ") != nullptr;
    ::close(fd);
    if (!steady) return TickSource::monotonic_ns;
  }
  std::array<unsigned, 4> power{};
  const bool invariant =
      __get_cpuid(0x80000007, power.data(), &power[1], &power[2], &power[3]) != 0 &&
      (power[3] & 1U << 8) != 0;
  return invariant ? TickSource::cycles : TickSource::monotonic_ns;
#elif defined(__aarch64__)
  return TickSource::cycles;
#else
  return TickSource::monotonic_ns;
#endif
}

int make_sealed_memory(const char* name, std::size_t bytes) {
  if (!may_grow_file_to(bytes)) return -1;
  const int fd = ::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0) return -1;
  // The lock lasts as long as a mapping. By it the sampler sees an exit, a kill or an exec, from
  // any namespace, although the job holds no descriptor of ours.
  if (::ftruncate(fd, static_cast<off_t>(bytes)) == 0 &&
      ::fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
      ::flock(fd, LOCK_EX | LOCK_NB) == 0) {
    return fd;
  }
  const int failure = errno;
  ::close(fd);
  errno = failure;
  return -1;
}

SharedMemory make_segment(TickSource clock) {
  const int fd = make_sealed_memory("jobwatt-markers", sizeof(Segment));
  if (fd < 0) return {};
  Segment* segment = map_segment(PROT_NONE, MAP_SHARED, fd);
  if (segment && ::mprotect(segment, offsetof(Segment, threads), PROT_READ | PROT_WRITE) == 0) {
    segment->clock.set(clock);
    segment->ready.set(magic);
    return {segment, fd};
  }
  const int failure = errno;
  if (segment) Unmap()(segment);
  ::close(fd);
  errno = failure;
  return {};
}

bool open_slot(ThreadSlot& slot) {
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(&slot) % ::getpagesize();
  return ::mprotect(reinterpret_cast<char*>(&slot) - into_page, into_page + sizeof slot,
                    PROT_READ | PROT_WRITE) == 0;
}

bool hand_over(const Destination& receiver, int fd, MessageKind kind) {
  // As they are now, and not as they were at exec: scripts often choose their own GPU.
  std::array<char, max_message_text> text{};
  std::size_t used = 0;
  for (char** entry = environ; entry && *entry; ++entry) {
    const std::size_t size = std::strlen(*entry) + 1;
    if (!tells_rank_or_gpus(*entry) || size > text.size() - used) continue;
    std::memcpy(&text[used], *entry, size);
    used += size;
  }
  return receiver.send(kind, 0, {text.data(), used}, fd);
}

}  // namespace jobwatt::markers::lib
