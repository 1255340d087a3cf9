package config

// Profile is a named choice of model.
type Profile struct{}

// Provider describes a vendor or a server.
type Provider struct{}

// ModelInfo overrides what the catalog knows of one model.
type ModelInfo struct{}

// Local sets up the llama-server that Palyra starts.
type Local struct{}

func (c *Config) checkModels(*problems) {}
