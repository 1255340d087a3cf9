package notes

const (
	// MaxFileBytes is the largest Markdown or text file that `palyra memory import` takes.
	MaxFileBytes = 4 << 20
	// MaxLinesFileBytes is the largest JSON Lines file that `palyra memory import` takes.
	MaxLinesFileBytes = 256 << 20
)
