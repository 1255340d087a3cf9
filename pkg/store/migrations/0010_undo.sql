-- Files are now kept just before they change. A state may have 41 more bytes: the
-- file's identity, size, times and owner. Older states stay as they are.

ALTER TABLE workspace_changes ADD COLUMN moved_to TEXT NOT NULL DEFAULT '';    -- set for a rename
ALTER TABLE workspace_changes ADD COLUMN author INTEGER NOT NULL DEFAULT 0;    -- 0 found by a scan, 1 a call, 2 a rollback
ALTER TABLE workspace_changes ADD COLUMN generated INTEGER NOT NULL DEFAULT 0; -- how much of root/path is a generated folder
ALTER TABLE workspace_changes ADD COLUMN attrs ANY;                            -- of old, sealed; '' if none, NULL if unknown
ALTER TABLE workspace_changes ADD COLUMN segment INTEGER NOT NULL DEFAULT 0;   -- the log that it came from

-- A rollback's changes are the first after its checkpoint.
UPDATE workspace_changes SET author = 2 WHERE call IN (
  SELECT (SELECT call FROM workspace_changes c WHERE c.session = k.session AND c.checkpoint = k.number ORDER BY position LIMIT 1)
  FROM workspace_checkpoints k WHERE origin = 2);

-- What a pending rollback returns to, so that it can be planned again after a crash.
ALTER TABLE workspace_pending ADD COLUMN target TEXT NOT NULL DEFAULT '';
ALTER TABLE workspace_pending ADD COLUMN forced INTEGER NOT NULL DEFAULT 0;

-- A rollback used to log all its changes before it made any. Read backwards, the changes
-- of an interrupted one lead from where it was going, so returning to its own checkpoint
-- finishes it.
UPDATE workspace_changes SET old = new, new = old, author = 1 WHERE call IN (SELECT call FROM workspace_pending WHERE rollback);
UPDATE workspace_pending SET target = (
  SELECT id FROM workspace_checkpoints k WHERE k.session = workspace_pending.session AND origin = 2 ORDER BY number DESC LIMIT 1
) WHERE rollback;

-- A file tool that was interrupted leaves a change whose outcome is unknown, which force undoes.
INSERT INTO workspace_changes (session, checkpoint, call, root, path, old, new, uncertain, created, author)
SELECT session, (SELECT coalesce(max(number), 0) FROM workspace_checkpoints k WHERE k.session = p.session),
  call, root, path, state, unhex('0405' || hex(zeroblob(36))), 1, alive, 1
FROM workspace_claims JOIN workspace_pending p USING (call);
DROP TABLE workspace_claims;

-- The state now says whether a file has to be read again.
ALTER TABLE workspace_baseline DROP COLUMN stamp;
ALTER TABLE workspace_baseline ADD COLUMN attrs ANY;

-- What agents and rollbacks did to memories, in order.
CREATE TABLE memory_changes (
  position   INTEGER PRIMARY KEY,
  checkpoint INTEGER NOT NULL REFERENCES workspace_checkpoints (number) ON DELETE CASCADE,
  principal  TEXT NOT NULL,
  item       TEXT NOT NULL,
  old        BLOB, -- MemoryItem, or NULL for none
  new        BLOB
) STRICT;
CREATE INDEX memory_changes_checkpoint ON memory_changes (checkpoint);
CREATE INDEX memory_changes_item ON memory_changes (item);
