package sandbox

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestCommandsMakeTerminalsButOpenNoneOfTheUsers(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.needs("/usr/bin/python3")
		f.works(`/usr/bin/python3 -c 'import pty; pty.spawn(["sh", "-c", "test -t 0 && echo on a terminal"])'`, "on a terminal")

		master, users, err := pty.Open()
		f.check(err)
		defer master.Close()
		defer users.Close()
		f.blocked("echo typed >" + users.Name())
		if f.level == Basic { // at full, the first terminal that it makes may have the same name
			f.blocked(fmt.Sprintf(`/usr/bin/python3 -c 'import os; os.open("/dev/ptmx", os.O_RDWR); os.open(%q, os.O_RDWR)'`, users.Name()))
		}
	}, Full, Basic)
}

func TestTempFilesOfProgramsThatIgnoreTMPDIR(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.needs("/usr/bin/python3", "javac")
		f.works(`/usr/bin/python3 -c 'import ctypes; print("made", ctypes.CDLL(None).tmpfile() != 0)'`, "made True")

		f.write("Temp.java", `class Temp { public static void main(String[] args) throws Exception {
			System.out.println(System.getProperty("mine") + " " + java.io.File.createTempFile("palyra", null).canWrite());
		} }`)
		f.works("java Temp.java", "kept true", func(c *Command) { c.Env = []string{"JAVA_TOOL_OPTIONS=-Dmine=kept"} })
	}, Full, Basic)
}

func TestCommandsListTheInterfacesButChangeNone(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.needs("/usr/bin/python3")
		f.works(`/usr/bin/python3 -c 'import socket; print(socket.if_nameindex())'`, "'lo'")
		// It asks for a change to the loopback that sets no flag, and prints the kernel's answer.
		f.write("change.py", `import errno, socket, struct
link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
link.send(struct.pack("IHHII" "BxHiII", 32, 19, 5, 1, 0, 0, 0, 1, 0, 0))
print(errno.errorcode.get(-struct.unpack_from("i", link.recv(99), 16)[0]))`)
		f.works("/usr/bin/python3 change.py", "EPERM")
		if f.level == Basic {
			f.blocked(`/usr/bin/python3 -c 'from socket import *; socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK)'`)
		}
	}, Full, Basic)
}

func TestSettingsOutsideTheSandboxStopNoProgram(t *testing.T) {
	atLevels(t, func(t *testing.T, f *fixture) {
		f.needs("/usr/bin/python3")
		secret := "token = '" + strings.Repeat(canary, 20) + "'\n"
		f.write(f.home+"/.cargo/config.toml", secret)
		f.write(f.home+"/dotfiles/npmrc", secret)
		f.check(os.Symlink("dotfiles/npmrc", f.home+"/.npmrc"))
		f.write(f.base+"/package.json", `{"token": "`+canary+`"}`)
		f.write("load.py", `import json, os, sys
for path in sys.argv[1:]:
    if os.path.exists(path):
        text = open(path).read()
        assert len(text) >= os.path.getsize(path)
        assert list(json.loads(text)) == ["//"] if path.endswith(".json") else text[0] == "#" and text.count("\n") == 1
print("no settings")`)
		const files = " ../.cargo/config.toml ~/.npmrc ../../package.json"
		f.works("/usr/bin/python3 load.py"+files, "no settings")
		f.hides("cat" + files)
		f.blocked("cat ../notes.txt")

		f.settings.Read = append(f.settings.Read, f.home+"/.cargo/config.toml")
		f.works("cat ../.cargo/config.toml", canary)
	}, Full, Basic)
}
