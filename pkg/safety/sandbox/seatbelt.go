package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// seatbeltBase denies all but what programs need to start. There is no rule for the network, so there is none,
// nor any Unix socket.
//
// Sysctls are allowed by name, and process-info is denied outright first, because kern.procargs2 would give the
// arguments and environment of any process of the user's. Of /System only parts are open, since the user's own
// files are under /System/Volumes/Data too. Python needs the semaphores, and Java and V8 each write one sysctl.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.bootargs" "kern.boottime" "kern.hostname" "kern.iossupportversion"
    "kern.ipc.somaxconn" "kern.maxfiles" "kern.maxfilesperproc" "kern.maxproc" "kern.ngroups" "kern.secure_kernel"
    "kern.sysv.semmns" "kern.tcsm_available" "kern.tcsm_enable" "kern.usrstack64" "kern.version"
    "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg" "vm.pagesize"))
(allow sysctl-write (sysctl-name "kern.grade_cputype" "kern.tcsm_enable"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow user-preference-read (preference-domain "kCFPreferencesAnyApplication" "com.apple.dt.Xcode"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom")
  (subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/Volumes/Preboot")
  (subpath "/Library/Apple") (subpath "/Library/Developer") (subpath "/Library/Frameworks") (subpath "/Library/Java")
  (subpath "/Library/Preferences") (regex #"^/Applications/Xcode[^/]*\.app(/|$)") (subpath "/private/var/select")
  (subpath "/private/var/db/timezone") (subpath "/private/var/db/dyld") (literal "/private/var/db/xcode_select_link"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
`

// seatbelt returns the arguments that make macOS's sandbox-exec enforce a plan.
// Paths travel as parameters, so that no file's name can become part of the profile.
// xcode is the folder of the selected developer tools, whatever it is called, or empty.
func seatbelt(p *plan, xcode string) []string {
	type rule struct{ action, path string }
	var rules []rule
	add := func(action string, paths ...string) {
		for _, path := range paths {
			rules = append(rules, rule{action, path})
		}
	}
	add("allow file-read*", p.Read...)
	if xcode != "" {
		add("allow file-read*", strings.TrimSuffix(xcode, "/Contents/Developer"))
	}
	add("allow file-read* file-write*", append([]string{p.Tmp}, p.Write...)...)
	add("deny file-write*", slices.Concat(p.Freeze, p.Reserve)...)
	add("deny file-read* file-write*", slices.Concat(p.Hide, p.Mask)...)
	// The last rule that matches holds, so deeper paths go later.
	slices.SortStableFunc(rules, func(a, b rule) int { return len(a.path) - len(b.path) })
	var profile strings.Builder
	var args []string
	profile.WriteString(seatbeltBase)
	for i, r := range rules {
		fmt.Fprintf(&profile, "(%s (subpath (param \"P%d\")))\n", r.action, i)
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, r.path))
	}
	// Rules follow paths, so renaming a folder would take what is in it out from under them.
	for i, dir := range foldersAbove(slices.Concat(p.Freeze, p.Hide, p.Mask), p.Write) {
		fmt.Fprintf(&profile, "(deny file-write-unlink (literal (param \"F%d\")))\n", i)
		args = append(args, "-D", fmt.Sprintf("F%d=%s", i, dir))
	}
	return append(args, "-p", profile.String())
}
