package channel

import "time"

const (
	// MaxChannels is the most channels that there may be.
	MaxChannels = 32
	// MaxWaiting is how many messages may wait for one channel. Past it, the oldest is given up.
	MaxWaiting = 1000
	// MaxDeliveryTime is how long a message is tried. The first failure after that gives it up.
	MaxDeliveryTime = 72 * time.Hour
	// MaxFilesBytes is the most that the files of one message from a chat may be together.
	MaxFilesBytes = 24 << 20
	// MaxBusyChats is how many chats of one channel may have a message taken up at once, and how many may be sent a file. Others wait their turn.
	MaxBusyChats = 8
	// MaxCodes is how many pairing codes of one channel may be open. Further strangers get no answer until one ends.
	MaxCodes = 10
	// CodeLifetime is how long a pairing code is good for.
	CodeLifetime = 15 * time.Minute
)
