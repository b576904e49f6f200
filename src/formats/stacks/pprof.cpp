#include <zlib.h>

#include <array>
#include <map>

#include "base/error.hpp"
#include "formats/common/protobuf_writer.hpp"
#include "formats/stacks/run_stacks.hpp"
#include "formats/stacks/stack_exports.hpp"

namespace jobwatt::formats {
namespace {

// The numbers of the fields of Profile in pprof's profile.proto. Those of its parts count from 1.
namespace pprof_field {
constexpr int sample_type = 1;
constexpr int sample = 2;
constexpr int location = 4;
constexpr int function = 5;
constexpr int string_table = 6;
constexpr int duration_nanos = 10;
constexpr int default_sample_type = 14;
}  // namespace pprof_field

std::string encode_pprof(const analysis::CallTree& tree, double seconds) {
  std::string bytes;
  ProtobufWriter profile(bytes);
  std::map<std::string, std::int64_t> texts;
  const auto text = [&](const std::string& value) {
    const auto [entry, is_new] = texts.try_emplace(value, texts.size());
    if (is_new) profile.add_string(pprof_field::string_table, value);
    return entry->second;
  };
  const auto add_numbers = [&](int field, std::initializer_list<std::int64_t> numbers) {
    profile.add_message(field, [&] {
      int inner_field = 0;
      for (const std::int64_t number : numbers) profile.add_integer(++inner_field, number);
    });
  };
  text("");
  add_numbers(pprof_field::sample_type, {text("cpu"), text("microseconds")});
  add_numbers(pprof_field::sample_type, {text("energy"), text("microjoules")});
  profile.add_integer(pprof_field::default_sample_type, text("energy"));
  profile.add_integer(pprof_field::duration_nanos, in_millionths(seconds * 1000));
  // Each function has one location, with the same id.
  for (std::int64_t id = 1; id < std::ssize(tree.functions()); ++id) {
    const auto& [name, library] = tree.functions()[id];
    add_numbers(pprof_field::function, {id, text(name), 0, text(library)});
    profile.add_message(pprof_field::location, [&] {
      profile.add_integer(1, id);
      add_numbers(4, {id});
    });
  }
  for (std::uint32_t node = 1; node < tree.nodes().size(); ++node) {
    const std::array values{in_millionths(tree.nodes()[node].own.cpu_s),
                            in_millionths(tree.nodes()[node].own.joules)};
    if (values[0] == 0 && values[1] == 0) continue;
    std::vector<std::uint32_t> locations = tree.path_of(node);
    for (std::uint32_t& each : locations) each = tree.nodes()[each].function;
    profile.add_message(pprof_field::sample, [&] {
      profile.add_packed_integers(1, locations);
      profile.add_packed_integers(2, values);
    });
  }
  return bytes;
}

}  // namespace

void export_pprof(const ExportRequest& request) {
  const std::string bytes = encode_pprof(stacks_to_export(request), request.run.duration_s);
  const std::string name = request.stem() + ".pb.gz";
  gzFile file = ::gzopen(request.out.draft(name).c_str(), "wb");
  const bool is_written = ::gzfwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (::gzclose(file) != Z_OK || !is_written)
    throw Error(cannot("write", request.out.folder() / name));
}

}  // namespace jobwatt::formats
