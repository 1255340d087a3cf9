package cli

import "time"

// StdinWait is how long `agent run` waits for piped input to begin when it has
// a prompt already, and ten times that when it has none. The argument - waits without limit.
const StdinWait = 500 * time.Millisecond
