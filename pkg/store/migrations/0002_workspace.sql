-- Checkpoints of files. A "state" is what was at a path, in 38 bytes: its kind,
-- why it was not captured (or 0), its mode, and from byte 7 the keyed digest
-- that names its blob. Paths are relative to their root, with slashes.

CREATE TABLE workspace_checkpoints (
  number  INTEGER PRIMARY KEY AUTOINCREMENT,
  id      TEXT NOT NULL UNIQUE,
  session TEXT NOT NULL,
  run     TEXT NOT NULL,
  cursor  INTEGER NOT NULL,
  label   TEXT NOT NULL,
  origin  INTEGER NOT NULL, -- 0 by hand, 1 a turn, 2 before a rollback
  created INTEGER NOT NULL,
  expired INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX workspace_checkpoints_session ON workspace_checkpoints (session, number);

-- What each session's calls and rollbacks did, in order.
CREATE TABLE workspace_changes (
  position   INTEGER PRIMARY KEY,
  session    TEXT NOT NULL,
  checkpoint INTEGER NOT NULL, -- the number of the session's latest at the time, or 0
  call       TEXT NOT NULL,
  root       TEXT NOT NULL,
  path       TEXT NOT NULL,
  old        BLOB NOT NULL,    -- state
  new        BLOB NOT NULL,    -- state
  uncertain  INTEGER NOT NULL, -- 1 if someone else may have made it
  created    INTEGER NOT NULL
) STRICT;
CREATE INDEX workspace_changes_session ON workspace_changes (session, checkpoint);

-- Each root as it was last seen: what a command's changes are measured from.
CREATE TABLE workspace_baseline (
  root  TEXT NOT NULL,
  path  TEXT NOT NULL,
  state BLOB NOT NULL,
  stamp INTEGER NOT NULL, -- a hash of its metadata, or 0 to read it again
  PRIMARY KEY (root, path)
) STRICT, WITHOUT ROWID;

-- A root's baseline goes with the last session that used it.
CREATE TABLE workspace_users (
  root    TEXT NOT NULL,
  session TEXT NOT NULL,
  used    INTEGER NOT NULL,
  PRIMARY KEY (root, session)
) STRICT, WITHOUT ROWID;

-- Calls and rollbacks that have started and not ended.
CREATE TABLE workspace_pending (
  call     TEXT PRIMARY KEY,
  session  TEXT NOT NULL,
  rollback INTEGER NOT NULL,
  roots    BLOB NOT NULL,   -- those that a command may touch, each ended by a NUL
  alive    INTEGER NOT NULL -- when the daemon was last known to be running it
) STRICT, WITHOUT ROWID;

-- The paths that a pending call said it would write, as they were before.
CREATE TABLE workspace_claims (
  call  TEXT NOT NULL REFERENCES workspace_pending (call) ON DELETE CASCADE,
  root  TEXT NOT NULL,
  path  TEXT NOT NULL,
  state BLOB NOT NULL,
  PRIMARY KEY (call, root, path)
) STRICT, WITHOUT ROWID;

-- A blob gets its row once it is safely on disk.
CREATE TABLE workspace_blobs (
  digest BLOB PRIMARY KEY,
  size   INTEGER NOT NULL -- on disk
) STRICT, WITHOUT ROWID;
