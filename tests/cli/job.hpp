#pragma once

#include <csignal>
#include <functional>
#include <string>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace dtunet::test {

/// A shell command that runs beside the test.
class Job {
 public:
  explicit Job(const std::string& line) : process_(fork()) {
    if (process_ != 0) return;
    std::signal(SIGINT, SIG_DFL);  // a test suite in the background has it ignored
    execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
    _exit(1);
  }
  ~Job() { stop(SIGKILL); }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Returns at once if the job has ended.
  void wait_until(const std::function<bool()>& condition) {
    while (!condition() && !has_ended(WNOHANG))
      std::this_thread::sleep_for(std::chrono::microseconds(200));
  }

  /// Its exit status, or minus the signal that ended it. With the signal 0 it just waits.
  int stop(int signal) {
    if (process_ > 0) kill(process_, signal);
    has_ended(0);
    return WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_);
  }

 private:
  bool has_ended(int options) {
    if (process_ > 0 && waitpid(process_, &status_, options) != 0) process_ = 0;
    return process_ <= 0;
  }

  pid_t process_;
  int status_ = 0;
};

}  // namespace dtunet::test
