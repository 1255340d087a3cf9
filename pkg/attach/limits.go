package attach

const (
	// MaxBytes is the largest attachment.
	MaxBytes = 20 << 20
	// MaxCount is the most attachments of one prompt, and the most images in one tool result.
	MaxCount = 20
	// MaxImageSide is the most pixels on either side of an image, which is what providers take.
	MaxImageSide = 8000
)
