"""What a test does to any program that it has started."""

import signal


class Program:
    process = None

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def assert_running(self):
        assert self.is_running, self.log
        return True

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        return self

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)
