CREATE TABLE node_authority (
  only        INTEGER PRIMARY KEY CHECK (only = 1),
  certificate BLOB NOT NULL, -- DER
  sealed_key  BLOB NOT NULL  -- an Ed25519 seed, encrypted by the vault
) STRICT;

CREATE TABLE nodes (
  id     TEXT PRIMARY KEY,
  record BLOB NOT NULL -- Node
) STRICT, WITHOUT ROWID;
