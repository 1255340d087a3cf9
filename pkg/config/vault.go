package config

// Vault is the [vault] section.
type Vault struct {
	// Key is where a new vault keeps its master key: "auto", "keyring",
	// "passphrase" or "file". It never moves a key that exists.
	Key string `toml:"key"`
}

func (v Vault) check(p *problems) {
	switch v.Key {
	case "", "auto", "keyring", "passphrase", "file":
	default:
		p.add(key{"vault", "key"}, `%q is not a place for the key: write "auto", "keyring", "passphrase" or "file"`, v.Key)
	}
}
