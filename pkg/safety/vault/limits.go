package vault

import "time"

const (
	// MaxSecretBytes is the size of the largest secret.
	MaxSecretBytes = 64 << 10
	// MaxNameBytes is the length of the longest name or scope of a secret.
	MaxNameBytes = 128
	// MinPassphraseLength is the fewest characters in a vault's passphrase.
	MinPassphraseLength = 8
	// KeyringTimeout is how long the operating system's keyring has to answer.
	KeyringTimeout = 10 * time.Second
)
