CREATE TABLE memories (
  position  INTEGER PRIMARY KEY AUTOINCREMENT,
  id        TEXT NOT NULL UNIQUE,
  principal TEXT NOT NULL,
  shelf     TEXT NOT NULL, -- its scope: '', 'agent:KEY' or 'session:ID'
  session   TEXT REFERENCES sessions (id) ON DELETE CASCADE,
  identity  TEXT NOT NULL, -- 'key:KEY', or 'sum:' and a digest of its text and source
  source    TEXT NOT NULL,
  tags      TEXT NOT NULL, -- a JSON array
  expires   INTEGER,       -- Unix milliseconds
  model     TEXT NOT NULL, -- the embedding model that made vector, or ''
  vector    BLOB,          -- embed.Code
  record    BLOB NOT NULL, -- MemoryItem
  UNIQUE (principal, identity, shelf)
) STRICT;
CREATE INDEX memories_shelf ON memories (principal, shelf);
CREATE INDEX memories_source ON memories (source);
CREATE INDEX memories_model ON memories (model);
CREATE INDEX memories_session ON memories (session) WHERE session IS NOT NULL;
CREATE INDEX memories_expires ON memories (expires) WHERE expires IS NOT NULL;

-- The rowid is the item's position. "about" is its key, source and tags. Each
-- character of a script that has no spaces stands as a word.
CREATE VIRTUAL TABLE memory_text USING fts5 (text, about, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO memory_text (memory_text, rank) VALUES ('secure-delete', 1);

CREATE TRIGGER memories_deleted AFTER DELETE ON memories BEGIN
  DELETE FROM memory_text WHERE rowid = old.position;
END;
