-- The search index has a file of its own, so that keeping it never holds up a
-- run. The next search builds it there.
DROP TABLE transcript_text;
DROP TABLE transcript_rows;
DROP TABLE transcript_progress;
