package config

// MCP is the [mcp] section.
type MCP struct{}

func (MCP) check(*problems) {}
