package console

const (
	// MaxEndpointBytes is the length of the longest URL of a push subscription.
	MaxEndpointBytes = 4 << 10
	// MaxWaitingPushes is how many notifications wait to be sent. Past it, more are dropped and logged.
	MaxWaitingPushes = 256
)
