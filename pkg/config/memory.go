package config

// Memory is the [memory] section.
type Memory struct{}

func (Memory) check(*problems) {}
