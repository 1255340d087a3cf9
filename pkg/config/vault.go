package config

// Vault is the [vault] section.
type Vault struct{}

func (Vault) check(*problems) {}
