package config

// Vault is the [vault] section.
type Vault struct {
	// KeySource is where a new vault keeps its master key: "auto", "keyring",
	// "passphrase" or "file". It never moves a key that exists.
	KeySource string `toml:"key_source"`
}

func (v Vault) check(p *problems) {
	switch v.KeySource {
	case "", "auto", "keyring", "passphrase", "file":
	default:
		p.add(key{"vault", "key_source"}, `%q is not a place for the key: write "auto", "keyring", "passphrase" or "file"`, v.KeySource)
	}
}
