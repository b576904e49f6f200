#include "formats/paraver/host_matching.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// Removes the port and the domain. An IP address keeps its dots.
std::string short_name(std::string_view host) {
  host = host.substr(0, host.find(':'));
  const bool is_address = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return lower_case(is_address ? host : host.substr(0, host.find('.')));
}

/// Turns "n1-ib0" into "n1". A suffix that begins with a digit, as in "node-2", stays.
std::string without_interface(const std::string& host) {
  const std::size_t dash = host.find_last_of("-_");
  const bool has_one =
      dash != std::string::npos && std::isalpha(static_cast<unsigned char>(host[dash + 1])) != 0;
  return has_one ? host.substr(0, dash) : host;
}

class HostIndex {
 public:
  explicit HostIndex(const std::vector<std::string>& hosts) : all_(hosts.begin(), hosts.end()) {
    for (const std::string& host : hosts) {
      by_name_[lower_case(host)].insert(host);
      by_short_name_[short_name(host)].insert(host);
      by_stem_[without_interface(short_name(host))].insert(host);
    }
  }

  /// Tries ever looser forms of the name, and stops at the first that any host has.
  std::string find(const std::string& name) const {
    const std::string plain = short_name(name);
    for (const auto& [index, key] :
         {std::pair(&by_name_, lower_case(name)), std::pair(&by_short_name_, plain),
          std::pair(&by_short_name_, without_interface(plain)), std::pair(&by_stem_, plain)}) {
      if (const auto found = index->find(key); found != index->end()) return only(found->second);
    }
    return plain == "localhost" || plain == "127.0.0.1" ? only_host() : "";
  }
  std::string only_host() const { return only(all_); }

 private:
  static std::string only(const std::set<std::string>& hosts) {
    return hosts.size() == 1 ? *hosts.begin() : "";
  }

  std::set<std::string> all_;
  std::map<std::string, std::set<std::string>> by_name_;
  std::map<std::string, std::set<std::string>> by_short_name_;
  std::map<std::string, std::set<std::string>> by_stem_;
};

}  // namespace

std::string name_of_node(const TraceLayout& layout, std::size_t index) {
  const std::string& name = layout.nodes[index].name;
  return name.empty() ? std::to_string(index + 1) : name;
}

std::vector<std::string> match_hosts(const TraceLayout& layout,
                                     const std::vector<std::string>& hosts,
                                     std::string_view host_map) {
  const HostIndex index(hosts);
  std::vector<std::string> names;
  std::vector<std::string> matches;
  for (const TraceLayout::Node& node : layout.nodes) {
    names.push_back(name_of_node(layout, matches.size()));
    const bool is_alone = node.name.empty() && layout.nodes.size() == 1;
    matches.push_back(is_alone ? index.only_host() : index.find(node.name));
  }
  for (const std::string_view entry : split(host_map, ',')) {
    const std::vector<std::string_view> sides = split(entry, '=');
    if (sides.size() != 2) {
      throw UsageError(fmt::format(
          R"(--host-map cannot have "{}"; it takes TRACE_NODE=RUN_NODE, separated by commas)",
          entry));
    }
    const std::string name(trim(sides[0]));
    const std::string host = index.find(std::string(trim(sides[1])));
    if (std::ranges::count(names, name) == 0) {
      throw UsageError(fmt::format(
          R"(--host-map takes TRACE_NODE=RUN_NODE, and the trace has no node "{}"; it has {})",
          name, printable(name_a_few(names))));
    }
    if (host.empty() && !trim(sides[1]).empty()) {
      throw UsageError(fmt::format(R"(--host-map: the run has no node "{}"; it has {})",
                                   trim(sides[1]), printable(name_a_few(hosts))));
    }
    for (std::size_t node = 0; node < names.size(); ++node) {
      if (names[node] == name) matches[node] = host;
    }
  }
  return matches;
}

}  // namespace jobwatt::formats::paraver
