#include "measure/sampler/relay.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "measure/sampler/plan.hpp"

namespace jobwatt::measure {
namespace {

/// This may block, since relayed sources have a thread of their own.
template <class Answer>
Answer ask_relay(SamplerConnection& relay, const SamplerMessage& question) {
  std::optional<SamplerMessage> reply;
  if (relay.send(question)) reply = relay.receive(Deadline::max());
  if (!reply || !std::holds_alternative<Answer>(*reply)) {
    throw Error("the process that read another rank's GPUs has ended");
  }
  return std::get<Answer>(std::move(*reply));
}

class RelayedSource final : public Source {
 public:
  RelayedSource(std::shared_ptr<SamplerConnection> relay, std::string name,
                const SourceCatalog& offered)
      : relay_(std::move(relay)), name_(std::move(name)) {
    for (const recording::Device& device : offered.devices) add_device(device);
    for (const recording::Series& series : offered.series) add_series(series);
    for (const Gpu& gpu : offered.gpus) add_gpu(gpu);
  }

  void read(Sample& sample) override {
    const auto values = ask_relay<message::Values>(*relay_, message::Read{name_});
    for (SeriesIndex i = 0; i < values.raw.size(); ++i) sample.set(i, values.raw[i]);
    if (!values.failure.empty()) sample.fail(values.failure);
  }

 private:
  std::shared_ptr<SamplerConnection> relay_;
  std::string name_;
};

message::Values read_for_sampler(Source& source) {
  Sample sample;
  try {
    source.read(sample);
  } catch (const Error& error) {
    sample.fail(error.what());
  }
  message::Values values{.failure = sample.failure()};
  for (SeriesIndex i = 0; i < source.catalog().series.size(); ++i)
    values.raw.push_back(sample.value(i));
  return values;
}

}  // namespace

std::string gpu_view(const SourceContext& context) {
  std::string view;
  const auto add_if_open = [&](const fs::path& device) {
    // access() obeys the device cgroup as open() does, but does not wake the GPU.
    if (::access(device.c_str(), R_OK | W_OK) == 0) view += device.filename().native() + ' ';
  };
  for (const std::string& name : list_folder(context.devfs)) {
    const bool numbered = name.find_first_not_of("0123456789", 6) == std::string::npos;
    if (name.starts_with("nvidia") && numbered) add_if_open(context.devfs / name);
  }
  for (const char* folder : {"nvidia-caps", "dri"}) {
    for (const std::string& name : list_folder(context.devfs / folder)) {
      if (name.starts_with("nvidia-cap") || name.starts_with("renderD"))
        add_if_open(context.devfs / folder / name);
    }
  }
  return view;
}

void serve_relay(SamplerConnection sampler, const SourceContext& context) {
  std::map<std::string, std::unique_ptr<Source>> sources;
  while (const auto request = sampler.receive(Deadline::max())) {
    if (const auto* wanted = std::get_if<message::Discover>(&*request)) {
      const auto type = std::ranges::find(source_types(), wanted->source, &SourceType::name);
      const auto& source = sources[wanted->source] = type->discover(context).source;
      sampler.send(source ? source->catalog() : SourceCatalog{});
    } else if (const auto* read = std::get_if<message::Read>(&*request)) {
      sampler.send(read_for_sampler(*sources.at(read->source)));
    }
  }
}

std::vector<SourceThread::Candidate> relayed_sources(SamplerConnection relay,
                                                     const Settings& settings) {
  const auto shared = std::make_shared<SamplerConnection>(std::move(relay));
  std::vector<SourceThread::Candidate> candidates;
  for (const SourceType& type : source_types()) {
    if (!type.reads_gpus || !source_is_wanted(settings, type.name)) continue;
    const auto discover = [shared, name = std::string(type.name)]() -> Discovery {
      const auto offered = ask_relay<SourceCatalog>(*shared, message::Discover{name});
      if (offered.series.empty()) return {};
      return {.source = std::make_unique<RelayedSource>(shared, name, offered)};
    };
    candidates.push_back({&type, discover});
  }
  return candidates;
}

}  // namespace jobwatt::measure
