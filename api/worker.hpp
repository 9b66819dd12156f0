#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace dtunet::embedding {

/// A thread that works while its caller waits. The engine keeps much by thread: OpenMP's team, the
/// current GPU and its stream, library handles, the memory limit. On a worker all of that stays
/// warm whoever calls, and none of it touches the caller's own.
class Worker {
 public:
  using Task = std::function<void()>;

  Worker();
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Runs `task` on the worker, and throws what it throws.
  void run(const Task& task) { hand_over(task, for_worker_, for_caller_); }
  /// From inside such a task, runs another on the thread that waits for it.
  void run_on_caller(const Task& task) { hand_over(task, for_caller_, for_worker_); }

 private:
  /// The two threads take turns, so it never holds more than one task.
  class Mailbox {
   public:
    void put(Task task);
    /// Runs the tasks that arrive, until an empty one does.
    void serve();

   private:
    Task take();

    std::mutex mutex_;
    std::condition_variable filled_;
    std::optional<Task> task_;
  };

  static void hand_over(const Task& task, Mailbox& theirs, Mailbox& ours);

  Mailbox for_worker_;
  Mailbox for_caller_;
  std::thread thread_;
};

}  // namespace dtunet::embedding
