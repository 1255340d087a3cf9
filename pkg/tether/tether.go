// Package tether starts servers that cannot outlive this process, even one that
// is killed outright. It needs nothing of the program, at the cost of a sleeping
// shell for each. Chromium and its sidecar watch a pipe themselves, so
// browser/child does without.
package tether
