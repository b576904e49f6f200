#pragma once

#include <memory>
#include <optional>
#include <string>

#include "measure/sources/gpu/nvml_api.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {

struct NvidiaGpu {
  nvml::Handle handle = nullptr;
  Gpu identity;
};

/// libnvidia-ml.so.1, initialised for as long as this object lives.
class NvmlLibrary {
 public:
  /// On failure there is nothing, and `failure` says why.
  static std::unique_ptr<NvmlLibrary> load(Discovery& failure);
  explicit NvmlLibrary(void* library) : library_(library) {}
  NvmlLibrary(const NvmlLibrary&) = delete;
  NvmlLibrary& operator=(const NvmlLibrary&) = delete;
  ~NvmlLibrary();

  /// A function that an old driver lacks is replaced by one that says so.
  template <class... Parameters>
  auto find(nvml::Call<Parameters...> symbol) const {
    using Function = nvml::Status (*)(Parameters...);
    const Function missing = [](Parameters...) { return nvml::Status::function_not_found; };
    void* const found = address(symbol.name);
    return found ? reinterpret_cast<Function>(found) : missing;
  }

  std::string explain(nvml::Status status) const;

  unsigned count() const;
  /// These wake the GPU. Nothing if this process may not open it.
  std::optional<NvidiaGpu> gpu(unsigned index) const;
  std::optional<nvml::Handle> handle_at(const std::string& pci_address) const;

 private:
  void* address(const char* name) const;
  std::string text(nvml::Call<nvml::Handle, char*, unsigned> symbol, nvml::Handle handle) const;
  Gpu identify(nvml::Handle handle, unsigned index) const;

  void* library_;
  bool initialised_ = false;
};

}  // namespace jobwatt::measure
