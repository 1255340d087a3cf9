// Package rodflag keeps rod from reading the command line.
//
// While rod is initialized it looks for "-rod" among the arguments, and panics
// if the next word is not an option of its own. A prompt or a command to explain
// may hold any words. Only a variable turns that off, and it must be set first.
//
// Go initializes packages in the order of their paths, as their imports allow.
// This one needs only os, so it comes before log, which rod needs. Import nothing more.
package rodflag

import "os"

const variable = "DISABLE_ROD_FLAG"

var _, inherited = os.LookupEnv(variable)

func init() {
	if !inherited {
		_ = os.Setenv(variable, "1")
	}
}

// Restore puts the environment back as it was, for the programs that this one starts.
func Restore() {
	if !inherited {
		_ = os.Unsetenv(variable)
	}
}
