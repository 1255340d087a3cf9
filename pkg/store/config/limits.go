package config

// MaxMCPNameBytes is the length of the longest name of an MCP server, which leaves half of a tool's name to the tool.
const MaxMCPNameBytes = 32
