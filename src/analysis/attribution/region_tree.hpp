#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace jobwatt::analysis {

/// Region names, and the paths by which regions were nested. Both are numbered in the order in
/// which they are met. Path 0 is outside every region, and region 0 stands for that.
class RegionTree {
 public:
  std::uint32_t path(std::uint32_t parent, const std::string& name) {
    const auto [region, new_name] = regions_.try_emplace(name, names_.size());
    if (new_name) names_.push_back(name);
    const auto [path, new_path] = children_.try_emplace({parent, region->second}, paths_.size());
    if (new_path) paths_.emplace_back(parent, region->second);
    return path->second;
  }

  bool has_path(std::uint32_t parent, const std::string& name) const {
    const auto region = regions_.find(name);
    return region != regions_.end() && children_.contains({parent, region->second});
  }

  std::size_t paths() const { return paths_.size(); }
  std::size_t regions() const { return names_.size(); }
  std::uint32_t parent(std::size_t path) const { return paths_[path].first; }
  std::uint32_t region(std::size_t path) const { return paths_[path].second; }
  const std::string& name(std::size_t region) const { return names_[region]; }

  /// The regions that are open on a path. One that recursed is listed once.
  std::vector<std::uint32_t> open_regions(std::size_t path) const {
    std::vector<std::uint32_t> open;
    for (; path != 0; path = parent(path)) open.push_back(region(path));
    std::ranges::sort(open);
    open.erase(std::ranges::unique(open).begin(), open.end());
    return open;
  }

 private:
  using Step = std::pair<std::uint32_t, std::uint32_t>;  ///< A parent path and a region.

  std::vector<std::string> names_{""};
  std::map<std::string, std::uint32_t> regions_;
  std::vector<Step> paths_{{0, 0}};
  std::map<Step, std::uint32_t> children_;
};

}  // namespace jobwatt::analysis
