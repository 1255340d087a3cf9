package textfile

// MaxDiffBytes is how much of one file's diff a tool call shows. The change itself is
// never cut, and its line counts stay whole.
const MaxDiffBytes = 64 << 10
