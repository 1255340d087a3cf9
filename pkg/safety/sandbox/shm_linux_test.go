package sandbox

import (
	"fmt"
	"os"
	"testing"
)

func TestProcessesShareMemoryButNotTheUsers(t *testing.T) {
	const script = `import multiprocessing as m
from multiprocessing.shared_memory import SharedMemory

def fill(count, name):
    with count.get_lock():
        count.value += 1
    block = SharedMemory(name)
    block.buf[0] += 2

if __name__ == "__main__":
    block = SharedMemory(create=True, size=1)
    for way in "fork", "spawn":
        context = m.get_context(way)
        count = context.Value("i")
        child = context.Process(target=fill, args=(count, block.name))
        child.start()
        child.join()
        with context.Pool(2) as pool:
            print(pool.map(abs, [-count.value, -block.buf[0]]), end=" ")
    block.unlink()
`
	atLevels(t, func(t *testing.T, f *fixture) {
		f.needs("/usr/bin/python3")
		f.write("share.py", script)
		f.works("/usr/bin/python3 share.py 2>&1", "[1, 2] [1, 4]")

		users, err := os.CreateTemp("/dev/shm", "palyra-test")
		f.check(err)
		defer os.Remove(users.Name())
		f.check(users.Close())
		f.write(users.Name(), canary)
		f.hides("cat " + users.Name())
		f.run(fmt.Sprintf("exec 3<>%[1]s; echo mine >&3; cat %[1]s; rm %[1]s; unlink %[1]s; unlink %[1]s; exec 4<>%[1]s.new", users.Name()))
		if _, err := os.Stat(users.Name() + ".new"); err == nil || f.read(users.Name()) != canary {
			t.Errorf("the user's /dev/shm was changed: %v, %q", err, f.read(users.Name()))
		}
	}, Full, Basic)
}

func TestNamedSharedMemoryIsBounded(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		line := fmt.Sprintf("for i in {0..%d}; do true 3<>/dev/shm/palyra-$i || echo refused $i; done 2>/dev/null", MaxSharedMemoryFiles)
		f.works(line, fmt.Sprint("refused ", MaxSharedMemoryFiles))
		f.blocked("echo lost >/dev/shm/palyra-output")
	}, Basic)
}
