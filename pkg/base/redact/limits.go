package redact

// MinValueBytes is the length from which a secret is masked wherever it stands. A shorter one would match
// ordinary text, and is masked after its own name, in a URL, and in the output of a command that was given it.
const MinValueBytes = 8
