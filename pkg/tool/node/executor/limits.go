package executor

// MaxKeptOutputBytes is how much of a call's latest output a node keeps while
// its link is down. The result says how much before that was lost.
const MaxKeptOutputBytes = 4 << 20
