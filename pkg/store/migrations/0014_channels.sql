-- Times here are Unix milliseconds. A channel's secrets are in vault_secrets,
-- under the scope "channel:" and its name.

CREATE TABLE channels (
  name         TEXT PRIMARY KEY,
  sent         INTEGER NOT NULL DEFAULT 0, -- when its service last took a message
  listen_error TEXT NOT NULL DEFAULT '',
  record       BLOB NOT NULL               -- StoredChannel
) STRICT, WITHOUT ROWID;

CREATE TABLE channel_chats (
  channel TEXT NOT NULL REFERENCES channels (name) ON DELETE CASCADE,
  chat    TEXT NOT NULL,
  record  BLOB NOT NULL, -- ChatPlace
  PRIMARY KEY (channel, chat)
) STRICT, WITHOUT ROWID;

-- A message that has been dealt with keeps its row for a while, without its content,
-- since its service may deliver it again.
CREATE TABLE channel_inbox (
  position INTEGER PRIMARY KEY AUTOINCREMENT,
  channel  TEXT NOT NULL REFERENCES channels (name) ON DELETE CASCADE,
  key      TEXT NOT NULL,
  state    INTEGER NOT NULL, -- 0 new, 1 begun, 2 dealt with
  created  INTEGER NOT NULL,
  record   BLOB NOT NULL,    -- IncomingMessage
  UNIQUE (channel, key)
) STRICT;
CREATE INDEX channel_inbox_open ON channel_inbox (channel, position) WHERE state < 2;

-- A message that has been sent keeps its row only for its buttons, and one that was given up for its error.
CREATE TABLE channel_outbox (
  position INTEGER PRIMARY KEY AUTOINCREMENT,
  channel  TEXT NOT NULL REFERENCES channels (name) ON DELETE CASCADE,
  id       TEXT NOT NULL,
  chat     TEXT NOT NULL,
  approval TEXT NOT NULL,              -- the question that it asks, if any
  created  INTEGER NOT NULL,
  due      INTEGER,                    -- null once it has been sent or given up
  parts    INTEGER NOT NULL DEFAULT 0, -- how many of its parts have been sent
  attempts INTEGER NOT NULL DEFAULT 0,
  error    TEXT NOT NULL DEFAULT '',
  record   BLOB NOT NULL,              -- OutgoingMessage
  UNIQUE (channel, id)
) STRICT;
CREATE INDEX channel_outbox_open ON channel_outbox (channel, chat, position) WHERE due IS NOT NULL;

-- What a routine carries from one run to the next.
ALTER TABLE routines ADD COLUMN memory BLOB NOT NULL DEFAULT x''; -- RoutineMemory
