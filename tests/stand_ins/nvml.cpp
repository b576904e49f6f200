// A stand-in for libnvidia-ml.so.1, driven by files that it reads anew at every call.
//
// JOBWATT_NVML_STAND_IN names a folder; without it the driver is "not loaded". Each subfolder is a
// GPU, in the order of their names. A missing file means "not supported".
//
//   uuid, name      text
//   minor           N of /dev/nvidiaN
//   pci             0000:3b:00.0
//   energy, power   mJ, mW
//   utilisation     %
//   memory          bytes allocated
//   reserved        bytes that the driver keeps, which the first version of the call adds to those;
//                   "error 13" stands for a driver without the second version
//   capability      CUDA's compute capability, as "8 6"
//   sm_clock, memory_clock   MHz
//   temperature     degrees Celsius
//   mig             the UUIDs of its MIG instances, one a line
//   processes       the ids of its compute processes, one a line
//   device          a path. If it cannot be opened at nvmlInit, the GPU is hidden and the others
//                   are renumbered, as under a device cgroup.
//   handle          only for the faults below, which then hit the request for its handle
//
// In place of its value, a file may hold "error N", for NVML's code N, or "hang", which blocks the
// call until the file holds something else. A file `init` in the top folder does so for nvmlInit.
// An empty number gives NVML_ERROR_UNKNOWN, so replace a file by renaming or at a fixed width.

#include <fcntl.h>
#include <nvml.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

struct nvmlDevice_st {
  std::filesystem::path folder;
  std::string mig_uuid;  // Empty for a whole GPU.
};

namespace {

namespace fs = std::filesystem;

struct Driver {
  std::mutex mutex;
  int users = 0;
  std::vector<fs::path> gpus;
  std::deque<nvmlDevice_st> handles;
};

/// Never destroyed: a thread may still hang in a call when the program exits.
Driver& driver() {
  static auto* const instance = new Driver;
  return *instance;
}

nvmlDevice_t new_handle(nvmlDevice_st device) {
  const std::scoped_lock lock(driver().mutex);
  return &driver().handles.emplace_back(std::move(device));
}

nvmlReturn_t read_text(const fs::path& path, std::string& text) {
  for (;; usleep(10'000)) {
    std::ifstream file(path);
    if (!file) return NVML_ERROR_NOT_SUPPORTED;
    text.clear();
    std::getline(file, text, '\0');
    text.erase(text.find_last_not_of(" \n") + 1);
    if (text.starts_with("error ")) return static_cast<nvmlReturn_t>(std::stoi(text.substr(6)));
    if (text != "hang") return NVML_SUCCESS;
  }
}

/// For the files that only hold a fault.
nvmlReturn_t read_fault(const fs::path& path) {
  std::string ignored;
  return fs::exists(path) ? read_text(path, ignored) : NVML_SUCCESS;
}

template <class Value>
nvmlReturn_t read_list(nvmlDevice_t device, const char* name, std::vector<Value>& values) {
  std::string text;
  const nvmlReturn_t status = read_text(device->folder / name, text);
  std::istringstream words(text);
  for (Value value; words >> value;) values.push_back(value);
  return status;
}

template <class Number>
nvmlReturn_t read_number(nvmlDevice_t device, const char* name, Number* number) {
  std::vector<Number> numbers;
  if (const nvmlReturn_t status = read_list(device, name, numbers); status != NVML_SUCCESS) {
    return status;
  }
  if (numbers.empty()) return NVML_ERROR_UNKNOWN;
  *number = numbers[0];
  return NVML_SUCCESS;
}

nvmlReturn_t copy_text(const std::string& text, char* buffer, unsigned size) {
  if (text.size() >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
  buffer[text.copy(buffer, size)] = '\0';
  return NVML_SUCCESS;
}

nvmlReturn_t read_string(nvmlDevice_t device, const char* name, char* buffer, unsigned size) {
  std::string text;
  const nvmlReturn_t status = read_text(device->folder / name, text);
  return status == NVML_SUCCESS ? copy_text(text, buffer, size) : status;
}

bool is_visible(const fs::path& gpu) {
  std::string device;
  if (read_text(gpu / "device", device) != NVML_SUCCESS) return true;
  const int fd = open(device.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  // A device node without a driver gets past the cgroup and then fails with ENXIO or ENODEV.
  if (fd < 0) return errno == ENXIO || errno == ENODEV;
  close(fd);
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

nvmlReturn_t nvmlInit_v2() {
  const char* const root = std::getenv("JOBWATT_NVML_STAND_IN");  // NOLINT(concurrency-mt-unsafe)
  if (root == nullptr || !fs::is_directory(root)) return NVML_ERROR_DRIVER_NOT_LOADED;
  if (const nvmlReturn_t fault = read_fault(fs::path(root) / "init"); fault != NVML_SUCCESS) {
    return fault;
  }
  const std::scoped_lock lock(driver().mutex);
  if (driver().users++ > 0) return NVML_SUCCESS;
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    if (entry.is_directory() && is_visible(entry)) driver().gpus.push_back(entry);
  }
  std::ranges::sort(driver().gpus);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown() {
  const std::scoped_lock lock(driver().mutex);
  if (driver().users == 0) return NVML_ERROR_UNINITIALIZED;
  if (--driver().users == 0) {
    driver().gpus.clear();
    driver().handles.clear();
  }
  return NVML_SUCCESS;
}

const char* nvmlErrorString(nvmlReturn_t result) {
  switch (result) {
    case NVML_ERROR_NOT_SUPPORTED:
      return "Not Supported";
    case NVML_ERROR_NO_PERMISSION:
      return "Insufficient Permissions";
    case NVML_ERROR_DRIVER_NOT_LOADED:
      return "Driver Not Loaded";
    case NVML_ERROR_GPU_IS_LOST:
      return "GPU is lost";
    default:
      return "Unknown Error";
  }
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  const std::scoped_lock lock(driver().mutex);
  *count = static_cast<unsigned>(driver().gpus.size());
  return driver().users > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  if (index >= driver().gpus.size()) return NVML_ERROR_INVALID_ARGUMENT;
  const nvmlReturn_t fault = read_fault(driver().gpus[index] / "handle");
  if (fault == NVML_SUCCESS) *device = new_handle({driver().gpus[index]});
  return fault;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* address, nvmlDevice_t* device) {
  const auto numbers = [](const std::string& text) {
    std::array<unsigned, 3> parts{};
    char colon = 0;
    std::istringstream(text) >> std::hex >> parts[0] >> colon >> parts[1] >> colon >> parts[2];
    return parts;
  };
  for (unsigned index = 0; index < driver().gpus.size(); ++index) {
    std::string own;
    read_text(driver().gpus[index] / "pci", own);
    if (numbers(own) == numbers(address)) return nvmlDeviceGetHandleByIndex_v2(index, device);
  }
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  std::vector<int> numbers;
  read_list(device, "capability", numbers);
  if (numbers.size() != 2) return NVML_ERROR_UNKNOWN;
  *major = numbers[0];
  *minor = numbers[1];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned size) {
  if (!device->mig_uuid.empty()) return copy_text(device->mig_uuid, uuid, size);
  return read_string(device, "uuid", uuid, size);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned size) {
  return read_string(device, "name", name, size);
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned* minor) {
  return read_number(device, "minor", minor);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  *pci = {};
  const nvmlReturn_t status = read_string(device, "pci", pci->busId, sizeof pci->busId);
  std::istringstream address(pci->busId);
  char colon = 0;
  address >> std::hex >> pci->domain >> colon >> pci->bus >> colon >> pci->device;
  return status;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  *count = fs::exists(device->folder / "mig") ? 7 : 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t* instance) {
  std::vector<std::string> uuids;
  if (const nvmlReturn_t status = read_list(device, "mig", uuids); status != NVML_SUCCESS) {
    return status;
  }
  if (index >= uuids.size()) return NVML_ERROR_NOT_FOUND;
  *instance = new_handle({device->folder, uuids[index]});
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* energy) {
  return read_number(device, "energy", energy);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
  return read_number(device, "power", power);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  *rates = {};
  return read_number(device, "utilisation", &rates->gpu);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  *memory = {.total = 80ULL << 30};
  const nvmlReturn_t status = read_number(device, "memory", &memory->used);
  unsigned long long reserved = 0;
  read_number(device, "reserved", &reserved);
  memory->used += reserved;
  memory->free = memory->total - memory->used;
  return status;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (const nvmlReturn_t fault = read_fault(device->folder / "reserved"); fault != NVML_SUCCESS) {
    return fault;
  }
  *memory = {.version = nvmlMemory_v2, .total = 80ULL << 30};
  read_number(device, "reserved", &memory->reserved);
  const nvmlReturn_t status = read_number(device, "memory", &memory->used);
  memory->free = memory->total - memory->reserved - memory->used;
  return status;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
  if (type != NVML_CLOCK_SM && type != NVML_CLOCK_MEM) return NVML_ERROR_NOT_SUPPORTED;
  return read_number(device, type == NVML_CLOCK_SM ? "sm_clock" : "memory_clock", clock);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned* degrees) {
  if (sensor != NVML_TEMPERATURE_GPU) return NVML_ERROR_INVALID_ARGUMENT;
  return read_number(device, "temperature", degrees);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* processes) {
  std::vector<unsigned> pids;
  if (const nvmlReturn_t status = read_list(device, "processes", pids); status != NVML_SUCCESS) {
    return status;
  }
  const unsigned room = std::exchange(*count, static_cast<unsigned>(pids.size()));
  if (room < pids.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
  for (const unsigned pid : pids) *processes++ = {pid, ~0ULL, ~0U, ~0U};
  return NVML_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
