package config

// Policy is the [policy] section.
type Policy struct{}

func (Policy) check(*problems) {}
