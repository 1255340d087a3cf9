-- What each minute's calls to models used. It outlives sessions and routines.
CREATE TABLE usage_minutes (
  minute      INTEGER NOT NULL, -- Unix time, divided by 60
  principal   TEXT NOT NULL,
  agent       TEXT NOT NULL,
  model       TEXT NOT NULL,
  routine     TEXT NOT NULL,
  calls       INTEGER NOT NULL DEFAULT 0,
  unpriced    INTEGER NOT NULL DEFAULT 0,
  tokens      INTEGER NOT NULL,
  input       INTEGER NOT NULL DEFAULT 0,
  cache_read  INTEGER NOT NULL DEFAULT 0,
  cache_write INTEGER NOT NULL DEFAULT 0,
  output      INTEGER NOT NULL DEFAULT 0,
  thinking    INTEGER NOT NULL DEFAULT 0,
  cost_usd    REAL NOT NULL,
  PRIMARY KEY (minute, principal, agent, model, routine)
) STRICT, WITHOUT ROWID;

-- Of earlier days only the totals are known. They count at the day's start.
INSERT INTO usage_minutes (minute, principal, agent, model, routine, tokens, cost_usd)
SELECT unixepoch(day, 'utc') / 60, 'owner', agent, '', '', tokens, cost_usd FROM daily_usage;

-- Changes of runs that a person may have to be told of. Times are Unix milliseconds.
CREATE TABLE notices (
  subject TEXT PRIMARY KEY, -- the approval, or else the run
  session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
  run     TEXT NOT NULL,
  state   INTEGER NOT NULL, -- RunState
  created INTEGER NOT NULL,
  due     INTEGER           -- null for a question that has been dealt with, so that it is told only once
) STRICT, WITHOUT ROWID;
CREATE INDEX notices_session ON notices (session);
CREATE INDEX notices_due ON notices (due) WHERE due IS NOT NULL;
