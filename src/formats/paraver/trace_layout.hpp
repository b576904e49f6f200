#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace jobwatt::formats::paraver {

// Paraver counts every kind of object from 1.

struct TaskId {
  std::uint32_t application = 0;
  std::uint32_t task = 0;
  auto operator<=>(const TaskId&) const = default;
};

struct ThreadId {
  TaskId task;
  std::uint32_t thread = 0;
  auto operator<=>(const ThreadId&) const = default;
};

/// What a trace is made of: the first line of its .prv, and the names in its .row.
struct TraceLayout {
  struct Node {
    std::string name;
    std::vector<std::string> cpus;
  };
  struct Task {
    std::string name;
    std::uint32_t node = 0;
    std::vector<std::string> threads;
  };
  struct Application {
    std::string name;
    std::vector<Task> tasks;
  };

  std::string date;  ///< "31/01/2026 at 09:00"
  Nanos unit = 1ns;  ///< 1 ns, 1 us or 1 ms.
  std::int64_t end = 0;
  std::vector<Node> nodes;
  std::vector<Application> applications;
  std::size_t communicators = 0;

  /// Throws Error, whose text says only what is wrong with the line.
  static TraceLayout parse(std::string_view header);
  /// Takes names from the text of a .row. What it does not name keeps Paraver's own name.
  void take_names(std::string_view rows);

  /// With one CPU.
  std::uint32_t add_node(std::string_view host);
  std::uint32_t add_application(std::string_view name);
  /// A task needs at least one thread, and an application at least one task.
  TaskId add_task(std::uint32_t application, std::uint32_t node, std::string_view name);
  ThreadId add_thread(TaskId task, std::string_view name);

  /// Null if there is none.
  const Task* find(TaskId task) const;
  std::size_t threads() const;

  std::string header() const;
  std::string rows() const;
};

}  // namespace jobwatt::formats::paraver
