-- Times here are Unix milliseconds, since a routine may be centuries away.

CREATE TABLE routines (
  id        TEXT PRIMARY KEY,
  principal TEXT NOT NULL,
  name      TEXT,
  due       INTEGER, -- its next slot, if it is active
  record    BLOB NOT NULL, -- Routine
  UNIQUE (principal, name)
) STRICT;
CREATE INDEX routines_due ON routines (due) WHERE due IS NOT NULL;

-- The sessions that these name outlive them, and the reverse.
CREATE TABLE routine_runs (
  position  INTEGER PRIMARY KEY AUTOINCREMENT,
  id        TEXT NOT NULL UNIQUE,
  routine   TEXT NOT NULL REFERENCES routines (id) ON DELETE CASCADE,
  slot      INTEGER,          -- null if fired by hand
  outcome   INTEGER NOT NULL, -- RoutineOutcome; below 5 it is open
  wake      INTEGER NOT NULL, -- when a queued one may start, or a running one times out
  time_left INTEGER NOT NULL, -- of its timeout, while it waits for approval
  verdict   INTEGER NOT NULL, -- RoutineOutcome to record once its aborted run has ended
  record    BLOB NOT NULL,    -- RoutineRun
  UNIQUE (routine, slot)
) STRICT;
CREATE INDEX routine_runs_history ON routine_runs (routine, position);
CREATE INDEX routine_runs_open ON routine_runs (outcome, wake) WHERE outcome < 5;
CREATE INDEX routine_runs_open_of ON routine_runs (routine) WHERE outcome < 5;
