#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "measure/sources/gpu/gpu_sleep.hpp"
#include "measure/sources/gpu/nvml_library.hpp"

namespace jobwatt::measure {

/// A source whose every series is one NVML call.
class NvmlSource final : public Source {
 public:
  /// What the source reads of each GPU.
  struct Contents {
    /// Adds the device. NVML would wake a sleeping GPU, so that has only its name and address.
    void (*add_device)(NvmlSource&, const Gpu&);
    /// The one series of a GPU that has slept since discovery.
    Series (*series_in_sleep)(const std::string& device);
    void (*add_fields)(NvmlSource&, const NvidiaGpu&);
  };

  static Discovery discover(const SourceContext& context, const Contents& contents);

  explicit NvmlSource(const Contents& contents) : contents_(contents) {}

  /// Adds the series unless the GPU lacks it. `pick` takes the reading out of a `Result`, which the
  /// function fills in after `arguments`.
  template <class Result, class Symbol, class Pick, class... Arguments>
  bool add_field(const Series& series, Symbol symbol, Pick pick, Arguments... arguments) {
    return add_reader(series, [=, function = library_->find(symbol)](std::int64_t& value) {
      Result result{};
      const nvml::Status status = function(arguments..., &result);
      value = static_cast<std::int64_t>(std::invoke(pick, result));
      return status;
    });
  }
  using Source::add_device;
  using Source::add_gpu;

  const NvmlLibrary& library() const { return *library_; }

  void read(Sample& sample) override;

 private:
  using Reader = std::function<nvml::Status(std::int64_t& value)>;

  struct Field {
    SeriesIndex series;
    Reader reader;
  };
  struct Card {
    std::string device;
    std::string pci_address;
    GpuSleep sleep;
    bool is_open = false;  ///< NVML has been asked about it.
    std::vector<Field> fields;
  };

  Card& add_card(const SourceContext& context, const Gpu& gpu);
  void add_sleeping_card(const SourceContext& context, unsigned index, const std::string& address);
  /// For a GPU that slept at discovery. Throws Error if NVML cannot be started.
  void open_late(Card& card);
  void add_series_of(Card& card, Series series);
  bool add_reader(const Series& series, Reader reader);
  void read_fields(const Card& card, Sample& sample) const;

  Contents contents_;
  std::unique_ptr<NvmlLibrary> library_;
  std::vector<Card> cards_;
};

}  // namespace jobwatt::measure
