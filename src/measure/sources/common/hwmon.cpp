#include "measure/sources/common/hwmon.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "measure/sources/common/file_source.hpp"

namespace jobwatt::measure {

fs::path Hwmon::file(std::string_view name) const {
  const fs::path older = folder / "device" / name;
  return !is_present(folder / name) && is_present(older) ? older : folder / name;
}

std::string Hwmon::text(std::string_view name) const {
  return read_trimmed(file(name)).value_or("");
}

std::vector<Hwmon> find_hwmons(const SourceContext& context,
                               std::initializer_list<std::string_view> drivers) {
  const fs::path root = context.sysfs / "class/hwmon";
  std::vector<Hwmon> found;
  for (const std::string& name : list_folder(root)) {
    Hwmon hwmon{.folder = root / name};
    const auto driver = read_trimmed(hwmon.folder / "name");
    hwmon.driver = driver ? *driver : read_trimmed(hwmon.folder / "device/name").value_or("");
    if (std::ranges::count(drivers, hwmon.driver) > 0) found.push_back(std::move(hwmon));
  }
  const auto device = [](const Hwmon& hwmon) {
    return resolved(hwmon.folder / "device").filename();
  };
  std::ranges::sort(found, [&](const Hwmon& left, const Hwmon& right) {
    if (device(left) != device(right)) return device(left) < device(right);
    return naturally_before(left.folder.native(), right.folder.native());
  });
  return found;
}

std::string no_hwmon(const SourceContext& context, std::string_view what) {
  return fmt::format("no {} in {}", what, (context.sysfs / "class/hwmon").native());
}

std::string hwmon_remedy(std::string_view source, std::string_view driver, std::string_view files) {
  return readable_remedy(source, "hwmon", fmt::format("ATTR{{name}}==\"{}\"", driver), files);
}

}  // namespace jobwatt::measure
