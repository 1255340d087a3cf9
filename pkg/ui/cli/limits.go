package cli

import "time"

// StdinWait is how long a command waits for piped input to end before it says what it is waiting for. It waits on.
const StdinWait = 2 * time.Second
