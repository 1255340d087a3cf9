package telegram

const (
	// MaxParts is how many messages a long answer becomes in Telegram. A longer one also comes whole, as a file.
	MaxParts = 8
	// MaxDownloadBytes is the largest file that Telegram lets a bot take.
	MaxDownloadBytes = 20 << 20
)
