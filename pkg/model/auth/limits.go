package auth

import "time"

const (
	// MaxNameBytes is the length of the longest name of an auth profile.
	MaxNameBytes = 64
	// MaxLogins is how many OAuth logins may wait for their user at once.
	MaxLogins = 16
	// LoginTimeout is how long an OAuth login waits for its user.
	LoginTimeout = 10 * time.Minute
	// ServerTimeout is how long an authorization server has to answer a request.
	ServerTimeout = 30 * time.Second
	// RefreshMargin is how long before it expires that an access token is
	// refreshed. A short-lived one is refreshed halfway through its life.
	RefreshMargin = 5 * time.Minute
	// RateLimitRest is how long other credentials go first after a rate limit,
	// if the provider does not say.
	RateLimitRest = time.Minute
	// QuotaRest is how long other credentials go first after a quota is spent.
	QuotaRest = time.Hour
)
