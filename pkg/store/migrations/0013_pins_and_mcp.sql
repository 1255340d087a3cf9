ALTER TABLE memories ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
CREATE INDEX memories_pinned ON memories (principal, shelf) WHERE pinned;

-- What a server offers beside its tools, as JSON: instructions, prompts and whether it has resources.
ALTER TABLE mcp_tools ADD COLUMN extras TEXT NOT NULL DEFAULT '{}';
