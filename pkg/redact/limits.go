package redact

// MinValueBytes is the length from which a secret is masked. A shorter one
// would match ordinary text, and is left as it is.
const MinValueBytes = 8
