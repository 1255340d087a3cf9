package config

// Checkpoints is the [checkpoints] section.
type Checkpoints struct{}

func (Checkpoints) check(*problems) {}
