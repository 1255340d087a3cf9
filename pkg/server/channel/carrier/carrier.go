// Package carrier is what a messaging service must do to be a channel. It knows
// the service's protocol and limits. Queues, retries and who is heard are package channel's.
package carrier

import (
	"context"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// Settings are what the user gave for a channel. They are kept in the vault.
type Settings struct{ URL, Token string }

// Carrier sends messages. It is safe for concurrent use.
type Carrier interface {
	// Check asks the service whether the settings are good, and shows nobody a message.
	Check(ctx context.Context) (Facts, error)
	// Parts returns the requests that deliver a message, in order. The same message always has the same parts.
	Parts(m *v1.OutgoingMessage) []Part
	// Pace returns how fast the service lets a chat be sent to.
	Pace(chat string) Pace
}

// Facts are what Check found.
type Facts struct {
	// Address says where the channel leads, without secrets.
	Address string
	// Notes are for the owner.
	Notes []string
}

// Part sends a piece of a message. After an error that is no Refusal, it may or may not have arrived.
type Part func(ctx context.Context) error

// Pace is a rate limit: so many at once, and then one in each interval.
type Pace struct {
	Burst    int
	Interval time.Duration
}

// Listener is a Carrier through which people can answer.
type Listener interface {
	Carrier
	// Listen hands what arrives to an ear, until ctx ends or something fails.
	// What the ear has not taken without an error comes again in a later call.
	Listen(ctx context.Context, ear Ear) error
}

// Ear takes what a Listener hears.
type Ear interface {
	// Connected says that the service has answered.
	Connected(ctx context.Context)
	// Message returns once a message is on disk, or has been turned away.
	Message(ctx context.Context, m *v1.IncomingMessage) error
	// Press acts on a button's key. Chat and person are empty in a service that does not know them.
	Press(ctx context.Context, key, chat, person string) (Pressed, error)
}

// Pressed is what came of a button.
type Pressed struct {
	// Note is a line for whoever pressed it.
	Note string
	// Settled says that the question needs no more answer, so its buttons can go.
	Settled bool
}

// Chatter is a Listener that holds whole conversations, with people whom it can tell apart.
type Chatter interface {
	Listener
	// Preview shows for a few seconds an answer that is being written. A later one with the same number replaces it.
	Preview(ctx context.Context, chat string, number int32, markdown string) error
	// Download returns a file of an incoming message.
	Download(ctx context.Context, file string) ([]byte, error)
	// Offer puts commands in the chat's menu.
	Offer(ctx context.Context, commands []*v1.PromptCommand) error
}
