-- Times are Unix nanoseconds. A "record" is a palyra.v1 message in the protobuf
-- wire format; the columns beside it are copies, for finding it.

-- The end of each session's chain, so that a missing tail shows.
CREATE TABLE journal_heads (
  session TEXT PRIMARY KEY,
  cursor  INTEGER NOT NULL,
  hash    BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE journal (
  session TEXT NOT NULL,
  cursor  INTEGER NOT NULL,
  run     TEXT NOT NULL,
  class   INTEGER NOT NULL, -- journal.Class
  format  INTEGER NOT NULL,
  body    BLOB NOT NULL,    -- JournalEvent
  hash    BLOB NOT NULL,
  PRIMARY KEY (session, cursor)
) STRICT;
CREATE INDEX journal_whole ON journal (session, cursor) WHERE class > 0;

CREATE TABLE sessions (
  id        TEXT PRIMARY KEY,
  principal TEXT NOT NULL,
  channel   INTEGER NOT NULL, -- Channel
  key       TEXT,
  label     TEXT NOT NULL,
  workspace TEXT NOT NULL,
  parent    TEXT NOT NULL, -- the session that delegated to this one
  updated   INTEGER NOT NULL,
  record    BLOB NOT NULL  -- Session
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX sessions_key ON sessions (key, principal) WHERE key IS NOT NULL;
CREATE INDEX sessions_updated ON sessions (updated, id);
CREATE INDEX sessions_parent ON sessions (parent) WHERE parent != '';

CREATE TABLE runs (
  position   INTEGER PRIMARY KEY AUTOINCREMENT, -- the order of arrival
  id         TEXT NOT NULL UNIQUE,
  session    TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  principal  TEXT NOT NULL,
  channel    INTEGER NOT NULL, -- Channel
  state      INTEGER NOT NULL, -- RunState
  open       INTEGER NOT NULL, -- 1 until the state is final
  background INTEGER NOT NULL,
  record     BLOB NOT NULL,    -- Run
  request    BLOB NOT NULL     -- StoredRun
) STRICT;
CREATE INDEX runs_session ON runs (session, position);
CREATE INDEX runs_open ON runs (session, position) WHERE open;

-- What was spent on each local day. It outlives sessions, so deleting one does
-- not refill a budget.
CREATE TABLE daily_usage (
  day      TEXT NOT NULL,
  agent    TEXT NOT NULL,
  tokens   INTEGER NOT NULL,
  cost_usd REAL NOT NULL,
  PRIMARY KEY (day, agent)
) STRICT, WITHOUT ROWID;

-- The search index is a view of the journal, brought up to date by a search.
CREATE TABLE transcript_rows (
  id      INTEGER PRIMARY KEY,
  session TEXT NOT NULL,
  cursor  INTEGER NOT NULL
) STRICT;
CREATE INDEX transcript_rows_session ON transcript_rows (session);
CREATE TABLE transcript_progress (
  session TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
  cursor  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE VIRTUAL TABLE transcript_text USING fts5 (text, tokenize = 'trigram remove_diacritics 1');
INSERT INTO transcript_text (transcript_text, rank) VALUES ('secure-delete', 1);

CREATE TABLE agent_bindings (
  session   TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  principal TEXT NOT NULL,
  channel   INTEGER NOT NULL, -- Channel
  agent     TEXT NOT NULL,
  created   INTEGER NOT NULL,
  PRIMARY KEY (session, principal, channel)
) STRICT, WITHOUT ROWID;

CREATE TABLE approvals (
  id        TEXT PRIMARY KEY,
  session   TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  run       TEXT NOT NULL,
  principal TEXT NOT NULL,
  state     INTEGER NOT NULL, -- ApprovalState
  record    BLOB NOT NULL     -- ApprovalRecord
) STRICT, WITHOUT ROWID;
CREATE INDEX approvals_session ON approvals (session);
CREATE INDEX approvals_state ON approvals (state, id);

CREATE TABLE grants (
  id        TEXT PRIMARY KEY,
  principal TEXT NOT NULL,
  workspace TEXT NOT NULL,
  session   TEXT REFERENCES sessions (id) ON DELETE CASCADE,
  expires   INTEGER,
  record    BLOB NOT NULL -- Grant
) STRICT, WITHOUT ROWID;
CREATE INDEX grants_workspace ON grants (workspace, principal);
