-- The vault's data keys, wrapped by the master key, and where that key is.
CREATE TABLE vault_key (
  id       INTEGER PRIMARY KEY CHECK (id = 1),
  source   INTEGER NOT NULL, -- KeySource
  entry    TEXT NOT NULL,    -- the keyring's entry
  salt     BLOB NOT NULL,    -- of the passphrase
  note     TEXT NOT NULL,
  created  INTEGER NOT NULL,
  wrapped  BLOB NOT NULL
) STRICT;

CREATE TABLE vault_secrets (
  scope   TEXT NOT NULL,
  name    TEXT NOT NULL,
  created INTEGER NOT NULL,
  updated INTEGER NOT NULL,
  sealed  BLOB NOT NULL,
  PRIMARY KEY (scope, name)
) STRICT, WITHOUT ROWID;

-- A profile's secrets are in vault_secrets, under the scope "auth:" and its id.
CREATE TABLE auth_profiles (
  id       TEXT PRIMARY KEY,
  name     TEXT NOT NULL UNIQUE,
  provider TEXT NOT NULL,
  record   BLOB NOT NULL -- AuthProfile
) STRICT, WITHOUT ROWID;

CREATE TABLE tokens (
  id        TEXT PRIMARY KEY,
  hash      BLOB NOT NULL UNIQUE, -- SHA-256 of the secret
  principal TEXT NOT NULL,
  expires   INTEGER,
  record    BLOB NOT NULL         -- Token
) STRICT, WITHOUT ROWID;
