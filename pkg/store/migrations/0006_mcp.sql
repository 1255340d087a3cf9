-- The tools that each MCP server had when it last ran, so that a run can offer
-- them without starting it. A row counts only while digest is that of the
-- server's entry in config.toml.
CREATE TABLE mcp_tools (
  server TEXT PRIMARY KEY,
  digest TEXT NOT NULL,
  tools  BLOB NOT NULL
) STRICT;
