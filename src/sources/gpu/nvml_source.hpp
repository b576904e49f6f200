#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "sources/gpu/nvml_library.hpp"

namespace jobwatt {

/// A source whose every series is one NVML call.
class NvmlSource final : public Source {
 public:
  using Reader = std::function<nvml::Status(std::int64_t& value)>;

  /// Has `describe` add each GPU's device and fields.
  static Discovery discover(void (*describe)(NvmlSource&, const NvidiaGpu&));

  explicit NvmlSource(std::unique_ptr<NvmlLibrary> library) : library_(std::move(library)) {}

  /// Adds the series unless the GPU lacks it. `pick` takes the reading out of a `Result`, which the
  /// function fills in after `arguments`.
  template <class Result, class Symbol, class Pick, class... Arguments>
  void add_field(Series series, Symbol symbol, Pick pick, Arguments... arguments) {
    add_reader(std::move(series), [=, function = library_->find(symbol)](std::int64_t& value) {
      Result result{};
      const nvml::Status status = function(arguments..., &result);
      value = static_cast<std::int64_t>(std::invoke(pick, result));
      return status;
    });
  }
  using Source::add_device;
  using Source::add_gpu;

  void read(Sample& sample) override;

 private:
  void add_reader(Series series, Reader reader);

  std::unique_ptr<NvmlLibrary> library_;
  std::vector<Reader> readers_;
};

}  // namespace jobwatt
