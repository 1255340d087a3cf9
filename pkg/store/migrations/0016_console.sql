-- Where each of the console's devices gets its notifications.
CREATE TABLE push_subscriptions (
  token  TEXT PRIMARY KEY REFERENCES tokens (id) ON DELETE CASCADE,
  sealed BLOB NOT NULL -- PushSubscription
) STRICT, WITHOUT ROWID;
