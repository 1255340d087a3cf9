package config

// Sandbox is the [sandbox] section.
type Sandbox struct{}

func (Sandbox) check(*problems) {}
