#include "measure/sources/gpu/nvml_library.hpp"

#include <dlfcn.h>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::measure {

std::unique_ptr<NvmlLibrary> NvmlLibrary::load(Discovery& failure) {
  // It is never unloaded, as it may leave threads running.
  void* const handle = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (!handle) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread
    failure.problem = fmt::format("no NVIDIA driver: {}", dlerror());
    return nullptr;
  }
  auto library = std::make_unique<NvmlLibrary>(handle);
  const nvml::Status status = library->find(nvml::init)();
  library->initialised_ = status == nvml::Status::success;
  if (library->initialised_) return library;
  failure.problem = "cannot start NVML: " + library->explain(status);
  failure.denied = status == nvml::Status::no_permission;
  if (failure.denied) failure.remedy = "usermod -aG \"$(stat -c %G /dev/nvidiactl)\" USER";
  return nullptr;
}

NvmlLibrary::~NvmlLibrary() {
  if (initialised_) find(nvml::shutdown)();
}

void* NvmlLibrary::address(const char* name) const { return dlsym(library_, name); }

std::string NvmlLibrary::explain(nvml::Status status) const {
  const auto words = reinterpret_cast<const char* (*)(nvml::Status)>(  //
      address(nvml::error_string.name));
  return fmt::format("{} (NVML error {})", words ? lower_case(words(status)) : "failure",
                     static_cast<unsigned>(status));
}

std::string NvmlLibrary::text(nvml::Call<nvml::Handle, char*, unsigned> symbol,
                              nvml::Handle handle) const {
  std::array<char, nvml::text_size + 1> buffer{};
  if (find(symbol)(handle, buffer.data(), nvml::text_size) != nvml::Status::success) return "";
  return buffer.data();
}

Gpu NvmlLibrary::identify(nvml::Handle handle, unsigned index) const {
  constexpr auto success = nvml::Status::success;
  // Unlike the index, the minor number is the same in every cgroup. WSL has none.
  unsigned minor = 0;
  if (find(nvml::minor_number)(handle, &minor) != success) minor = index;
  Gpu gpu{.vendor = GpuVendor::nvidia,
          .device = fmt::format("nvidia{}", minor),
          .uuid = text(nvml::uuid, handle),
          .model = text(nvml::name, handle)};
  if (nvml::Pci pci{}; find(nvml::pci)(handle, &pci) == success) {
    gpu.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
  }
  unsigned slots = 0;
  if (find(nvml::mig_slots)(handle, &slots) != success) slots = 0;
  for (unsigned slot = 0; slot < slots; ++slot) {
    nvml::Handle instance = nullptr;
    if (find(nvml::mig_handle)(handle, slot, &instance) != success) continue;
    gpu.instance_uuids.push_back(text(nvml::uuid, instance));
  }
  return gpu;
}

unsigned NvmlLibrary::count() const {
  unsigned count = 0;
  return find(nvml::count)(&count) == nvml::Status::success ? count : 0;
}

std::optional<NvidiaGpu> NvmlLibrary::gpu(unsigned index) const {
  nvml::Handle handle = nullptr;
  if (find(nvml::handle)(index, &handle) != nvml::Status::success) return std::nullopt;
  return NvidiaGpu{handle, identify(handle, index)};
}

std::optional<nvml::Handle> NvmlLibrary::handle_at(const std::string& pci_address) const {
  nvml::Handle handle = nullptr;
  if (find(nvml::handle_at)(pci_address.c_str(), &handle) == nvml::Status::success) return handle;
  return std::nullopt;
}

}  // namespace jobwatt::measure
