-- The folders that a token may have agents work in, as a JSON array. An older
-- token gets those that its principal's sessions have used.
ALTER TABLE tokens ADD COLUMN workspaces TEXT NOT NULL DEFAULT '[]';
UPDATE tokens SET workspaces = (
  SELECT json_group_array(DISTINCT workspace) FROM sessions WHERE sessions.principal = tokens.principal
);

-- 1 for a token that came from a backup, until someone confirms it.
ALTER TABLE tokens ADD COLUMN suspended INTEGER NOT NULL DEFAULT 0;
