package config

// Hook is one [[hooks]] entry.
type Hook struct{}

func (c *Config) checkHooks(*problems) {}
