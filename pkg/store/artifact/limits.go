package artifact

const (
	// MaxBytes is the largest attachment.
	MaxBytes = 20 << 20
	// MaxTotalBytes is how much the artifacts of all sessions may take. Past it, the oldest long outputs are deleted.
	MaxTotalBytes = 5 << 30
	// MinFreeBytes is how much of their disk artifacts leave free, or a tenth of a disk too small for that.
	MinFreeBytes = 256 << 20
	// MaxCount is the most attachments of one prompt, and the most images in one tool result.
	MaxCount = 20
	// MaxImagePixels is the most pixels that an image may have, which bounds the memory for scaling it.
	MaxImagePixels = 64_000_000
	// MaxImageSide is the most pixels on either side of an image that a model gets. A larger one is scaled down.
	MaxImageSide = 2000
	// MaxImageBytes is the largest image that a model gets, which is 5 MB once encoded. A larger one is compressed.
	MaxImageBytes = 3_750_000
	// MaxImageParts is how many parts of a long image, such as a whole page, a model gets. It is told of the rest.
	MaxImageParts = 12
)
