#include "simulated_node.hpp"

#include <sys/fsuid.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace jobwatt::measure {

SimulatedNode::SimulatedNode()
    : context{.sysfs = root.path() / "sys",
              .procfs = root.path() / "proc",
              .devfs = root.path() / "dev"} {}

fs::path SimulatedNode::put(const fs::path& path, const std::string& content) {
  return root.write(path, content + '\n');
}

void SimulatedNode::link(const fs::path& path, const fs::path& target) {
  fs::create_directories(root.path() / path.parent_path());
  fs::create_directories(root.path() / target);
  fs::create_directory_symlink(root.path() / target, root.path() / path);
}

std::string SimulatedNode::put_hwmon(int number, const std::string& driver,
                                     const std::string& below) {
  std::string folder = "sys/class/hwmon/hwmon" + std::to_string(number) + '/' + below;
  put(folder + "name", driver);
  return folder;
}

bool SimulatedNode::discover(std::string_view name) {
  const auto type = std::ranges::find(source_types(), name, &SourceType::name);
  if (type == source_types().end()) throw std::out_of_range(std::string(name));
  found = {};
  found = type->discover(context);
  EXPECT_TRUE(found.source || !found.problem.empty()) << name << " gives no reason";
  return found.source != nullptr;
}

bool SimulatedNode::discover_barred_from(const fs::path& path, std::string_view name) {
  constexpr uid_t nobody = 65534;
  fs::permissions(root.path() / path, fs::perms::none);
  setfsuid(nobody);
  const bool is_there = discover(name);
  setfsuid(geteuid());
  return is_there;
}

void SimulatedNode::follow(const FollowedProcess& process) const {
  dynamic_cast<JobSource&>(*found.source).started({std::to_string(process.pid), process});
}

void SimulatedNode::forget(pid_t pid) const {
  dynamic_cast<JobSource&>(*found.source).ended(std::to_string(pid));
}

Readings SimulatedNode::read() {
  sample.clear();
  found.source->read(sample);
  Readings readings;
  SeriesIndex index = 0;
  for (const Series& each : found.source->catalog().series) {
    const std::int64_t raw = sample.value(index++);
    if (raw != recording::no_reading) readings[each.device + '/' + each.quantity] = raw;
  }
  return readings;
}

const Series& SimulatedNode::series(const std::string& name) const {
  for (const Series& each : found.source->catalog().series) {
    if (each.device + '/' + each.quantity == name) return each;
  }
  throw std::out_of_range("no series " + name);
}

const Device& SimulatedNode::device(const std::string& name) const {
  for (const Device& each : found.source->catalog().devices) {
    if (each.name == name) return each;
  }
  throw std::out_of_range("no device " + name);
}

std::vector<std::string> SimulatedNode::devices() const {
  std::vector<std::string> lines;
  for (const Device& each : found.source->catalog().devices) {
    lines.push_back(each.name + ' ' + std::string(to_string(each.kind)) +
                    (each.within.empty() ? "" : " in " + each.within));
  }
  return lines;
}

bool eventually(const std::function<bool()>& condition) {
  for (const Deadline deadline = after(30s); !passed(deadline); std::this_thread::sleep_for(5ms)) {
    if (condition()) return true;
  }
  return false;
}

}  // namespace jobwatt::measure
