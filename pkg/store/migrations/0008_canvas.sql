CREATE TABLE canvases (
  id        TEXT PRIMARY KEY,
  session   TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  principal TEXT NOT NULL,
  record    BLOB NOT NULL -- Canvas
) STRICT;
CREATE INDEX canvases_session ON canvases (session);
