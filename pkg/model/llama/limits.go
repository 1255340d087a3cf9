package llama

import "time"

// DefaultStartTimeout is how long llama-server may take to load a model. Set `local.start_timeout` to change it.
const DefaultStartTimeout = 5 * time.Minute
