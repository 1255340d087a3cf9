package history

// MaxInlineAttachmentBytes is how much of an attached text file goes into the
// prompt. The model is told where to read the rest.
const MaxInlineAttachmentBytes = 128 << 10
