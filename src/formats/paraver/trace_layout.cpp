#include "formats/paraver/trace_layout.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// More objects than any trace has, so that a damaged count cannot exhaust memory.
constexpr std::int64_t max_objects = 4'000'000;
constexpr std::int64_t max_nodes = 250'000;

class HeaderScanner {
 public:
  explicit HeaderScanner(std::string_view header, std::size_t at) : header_(header), at_(at) {}

  bool accept(std::string_view word) {
    if (!header_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }
  void expect(std::string_view word) {
    if (!accept(word)) refuse(fmt::format(R"("{}")", word));
  }
  std::int64_t number() {
    const std::size_t end = end_of_digits();
    const auto value = parse_integer(header_.substr(at_, end - at_));
    if (!value) refuse("a number");
    at_ = end;
    return *value;
  }
  std::size_t count(std::int64_t least = 1) {
    const std::int64_t value = number();
    if (value < least) refuse("a count above 0");
    if (value > max_objects - objects_) refuse("a smaller count");
    objects_ += value;
    return value;
  }
  std::uint32_t node() {
    const std::int64_t value = number();
    if (value > max_nodes) refuse("a smaller count");
    return static_cast<std::uint32_t>(value);
  }
  /// Some writers follow each application with a count of communicators, and others only the last.
  void skip_separator() {
    const std::size_t before = at_;
    if (accept(",")) at_ = end_of_digits();
    if (!accept(":") && !(at_ > before + 1 && accept(",")))
      at_ = std::min(before + 1, header_.size());
  }
  /// The count of communicators is not needed, since their lines are counted.
  void expect_end() {
    if (accept(",")) number();
    if (at_ < header_.size()) refuse("its end");
  }

 private:
  std::size_t end_of_digits() const {
    return std::min(header_.find_first_not_of("0123456789", at_), header_.size());
  }
  [[noreturn]] void refuse(std::string_view wanted) const {
    throw Error(fmt::format("the header should have {} at column {}", wanted, at_ + 1));
  }

  std::string_view header_;
  std::size_t at_;
  std::int64_t objects_ = 0;
};

void parse_nodes(HeaderScanner& scanner, TraceLayout& layout) {
  layout.nodes.resize(scanner.node());
  if (!scanner.accept("(")) {
    for (TraceLayout::Node& node : layout.nodes) node.cpus.resize(1);
    return;
  }
  for (TraceLayout::Node& node : layout.nodes) {
    if (&node != layout.nodes.data()) scanner.expect(",");
    node.cpus.resize(scanner.count(0));
  }
  scanner.expect(")");
}

void parse_tasks(HeaderScanner& scanner, TraceLayout::Application& application) {
  application.tasks.resize(scanner.count());
  scanner.expect("(");
  for (TraceLayout::Task& task : application.tasks) {
    if (&task != application.tasks.data()) scanner.expect(",");
    task.threads.resize(scanner.count());
    scanner.expect(":");
    task.node = scanner.node();
  }
  scanner.expect(")");
}

/// Every task must be on a node that the header lists, once it lists any.
void declare_used_nodes(TraceLayout& layout) {
  for (TraceLayout::Application& application : layout.applications) {
    for (TraceLayout::Task& task : application.tasks) {
      task.node = std::max(task.node, 1U);
      if (task.node > layout.nodes.size()) layout.nodes.resize(task.node, {.cpus = {""}});
    }
  }
}

/// Calls `visit(level, name, Paraver's own name)` for each object, in the order of a .row.
template <class Layout>
void for_each_name(Layout& layout, const auto& visit) {
  for (std::size_t n = 0; n < layout.nodes.size(); ++n) {
    auto& node = layout.nodes[n];
    visit("NODE", node.name, fmt::format("NODE {}", n + 1));
    for (std::size_t c = 0; c < node.cpus.size(); ++c) {
      visit("CPU", node.cpus[c], fmt::format("CPU {}.{}", n + 1, c + 1));
    }
  }
  for (std::size_t a = 0; a < layout.applications.size(); ++a) {
    auto& application = layout.applications[a];
    visit("APPL", application.name, fmt::format("APPL {}", a + 1));
    for (std::size_t t = 0; t < application.tasks.size(); ++t) {
      auto& task = application.tasks[t];
      visit("TASK", task.name, fmt::format("TASK {}.{}", a + 1, t + 1));
      for (std::size_t i = 0; i < task.threads.size(); ++i) {
        visit("THREAD", task.threads[i], fmt::format("THREAD {}.{}.{}", a + 1, t + 1, i + 1));
      }
    }
  }
}

}  // namespace

TraceLayout TraceLayout::parse(std::string_view header) {
  constexpr std::string_view opening = "#Paraver (";
  const std::size_t date_end = header.find(')');
  if (!header.starts_with(opening) || date_end == std::string_view::npos) {
    throw Error(R"(it does not begin with "#Paraver (DATE):", as a Paraver trace does)");
  }
  TraceLayout layout{.date = std::string(header.substr(opening.size(), date_end - opening.size()))};
  HeaderScanner scanner(header, date_end + 1);
  scanner.expect(":");
  layout.end = scanner.number();
  layout.unit = 1us;
  for (const auto& [suffix, unit] : {std::pair("_ns", 1ns), {"_us", 1us}, {"_ms", 1ms}}) {
    if (scanner.accept(suffix)) layout.unit = unit;
  }
  scanner.expect(":");
  parse_nodes(scanner, layout);
  scanner.expect(":");
  layout.applications.resize(scanner.count());
  for (Application& application : layout.applications) {
    scanner.skip_separator();
    parse_tasks(scanner, application);
  }
  scanner.expect_end();
  declare_used_nodes(layout);
  return layout;
}

void TraceLayout::take_names(std::string_view rows) {
  std::map<std::string, std::vector<std::string_view>, std::less<>> levels;
  while (!rows.empty()) {
    std::string_view line = take_line(rows);
    if (take_word(line) != "LEVEL") continue;
    std::vector<std::string_view>& names = levels[std::string(take_word(line))];
    take_word(line);
    for (auto left = parse_integer(line).value_or(0); left > 0 && !rows.empty(); --left) {
      names.push_back(trim(take_line(rows)));
    }
    std::ranges::reverse(names);
  }
  for_each_name(*this, [&](const char* level, std::string& name, const std::string& /*own*/) {
    std::vector<std::string_view>& names = levels[level];
    if (names.empty()) return;
    name = names.back();
    names.pop_back();
  });
}

std::uint32_t TraceLayout::add_node(std::string_view host) {
  nodes.push_back({std::string(host), {std::string(host)}});
  return static_cast<std::uint32_t>(nodes.size());
}

std::uint32_t TraceLayout::add_application(std::string_view name) {
  applications.push_back({std::string(name)});
  return static_cast<std::uint32_t>(applications.size());
}

TaskId TraceLayout::add_task(std::uint32_t application, std::uint32_t node, std::string_view name) {
  std::vector<Task>& tasks = applications.at(application - 1).tasks;
  tasks.push_back({std::string(name), node});
  return {application, static_cast<std::uint32_t>(tasks.size())};
}

ThreadId TraceLayout::add_thread(TaskId task, std::string_view name) {
  std::vector<std::string>& names =
      applications.at(task.application - 1).tasks.at(task.task - 1).threads;
  names.emplace_back(name);
  return {task, static_cast<std::uint32_t>(names.size())};
}

const TraceLayout::Task* TraceLayout::find(TaskId task) const {
  if (task.application == 0 || task.application > applications.size()) return nullptr;
  const std::vector<Task>& tasks = applications[task.application - 1].tasks;
  return task.task == 0 || task.task > tasks.size() ? nullptr : &tasks[task.task - 1];
}

std::size_t TraceLayout::threads() const {
  std::size_t count = 0;
  for (const Application& application : applications) {
    for (const Task& task : application.tasks) count += task.threads.size();
  }
  return count;
}

std::string TraceLayout::header() const {
  std::vector<std::string> cpus;
  cpus.reserve(nodes.size());
  for (const Node& node : nodes) cpus.push_back(std::to_string(node.cpus.size()));
  std::vector<std::string> described;
  for (const Application& application : applications) {
    std::vector<std::string> tasks;
    tasks.reserve(application.tasks.size());
    for (const Task& task : application.tasks) {
      tasks.push_back(fmt::format("{}:{}", task.threads.size(), task.node));
    }
    described.push_back(fmt::format("{}({})", tasks.size(), join(tasks, ",")));
  }
  const char* suffix = unit == 1ns ? "_ns" : "";
  return fmt::format("#Paraver ({}):{}{}:{}({}):{}:{},{}\n", date, end,
                     unit == 1ms ? "_ms" : suffix, nodes.size(), join(cpus, ","),
                     applications.size(), join(described, ":"), communicators);
}

std::string TraceLayout::rows() const {
  std::map<std::string_view, std::vector<std::string>> levels;
  for_each_name(*this, [&](const char* level, const std::string& name, const std::string& own) {
    levels[level].push_back(name.empty() ? own : printable(name));
  });
  std::vector<std::string> blocks;
  for (const char* level : {"CPU", "NODE", "APPL", "TASK", "THREAD"}) {
    const std::vector<std::string>& names = levels[level];
    blocks.push_back(fmt::format("LEVEL {} SIZE {}\n{}\n", level, names.size(), join(names, "\n")));
  }
  return join(blocks, "\n");
}

}  // namespace jobwatt::formats::paraver
