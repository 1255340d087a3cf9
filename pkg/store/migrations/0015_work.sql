-- What a session's work still needs of a person. A session that needs nothing may have no row.
CREATE TABLE work (
  session   TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
  worktree  TEXT NOT NULL,    -- the copy that it works in, which its branches share
  attempts  TEXT NOT NULL,    -- the group of attempts that it is one of
  state     INTEGER NOT NULL, -- WorktreeState
  unseen    INTEGER NOT NULL, -- 1 until someone has seen how its last run ended
  unapplied INTEGER NOT NULL  -- 1 while its copy may have work that nobody has dealt with
) STRICT, WITHOUT ROWID;
CREATE INDEX work_listed ON work (session) WHERE unseen OR unapplied;
CREATE INDEX work_worktree ON work (worktree) WHERE worktree != '';
CREATE INDEX work_attempts ON work (attempts) WHERE attempts != '';
